"""One exam of a cohort, from its files to its result folder. A job can be sent to any worker."""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from genunet.errors import InputError, LaterFormatError, UsageError, cause_of
from genunet.networks.config import Form
from genunet.pipeline.extras import Extra
from genunet.pipeline.segmenter import Segmenter
from genunet.results import folder as result_folder
from genunet.results.table import Outcome
from genunet.runtime.precision import Precision
from genunet.sources.exam_files import ExamFiles

_LOADING = threading.Lock()


@dataclass(frozen=True)
class Setup:
    """What a worker builds its segmenter from."""

    model: Path
    model_sha256: str  # a cluster's worker outlives a model that is retrained in place
    form: Form
    device: str
    precision: Precision
    trust_names: bool

    def segmenter(self) -> Segmenter:
        with _LOADING:
            return _load(self)


@lru_cache(maxsize=1)
def _load(setup: Setup) -> Segmenter:
    return Segmenter(
        setup.model,
        prune=setup.form,
        device=setup.device,
        precision=setup.precision,
        trust_names=setup.trust_names,
    )


def open_model(setup: Setup) -> str:
    return setup.segmenter().runtime.name


@dataclass(frozen=True)
class Job:
    exam: ExamFiles
    folder: Path
    setup: Setup
    labels: str
    extras: frozenset[Extra]


def run_job(job: Job) -> Outcome:
    """A fault of the exam's is its outcome; one of the model's or the call's is raised."""
    name, segmenter = job.exam.name, job.setup.segmenter()
    exam = job.exam
    kept: tuple[Path, ...] = ()
    try:
        if job.folder.exists():
            # Asked first, since a model that cannot load must not cost the earlier result.
            provenance = segmenter.provenance(exam.sequences, job.extras)
            earlier, inputs = result_folder.read_summary(job.folder), _inputs(job.exam)
            if earlier and inputs and _still_true(job, earlier, provenance | {"inputs": inputs}):
                return Outcome(name, earlier, unchanged=True)
            if earlier and inputs and _of_another_exam(earlier, job.exam, inputs):
                kept = (result_folder.set_aside(job.folder),)
            else:
                kept = tuple(result_folder.clear(job.folder))
            exam = replace(exam, known_hashes=inputs)
        segmenter.segment_files(exam, job.extras).save(job.folder, job.labels)
        return Outcome(name, result_folder.read_summary(job.folder), kept_aside=kept)
    except Exception as error:
        if isinstance(error, UsageError) and not isinstance(error, LaterFormatError):
            raise
        return Outcome(name, error=cause_of(error), kept_aside=kept)


def drop_stale_result(job: Job) -> None:
    """For a job that was lost, perhaps before it had looked at the earlier result."""
    if earlier := result_folder.read_summary(job.folder):
        inputs = _inputs(job.exam)
        if earlier["inputs"] != inputs and not (
            inputs and _of_another_exam(earlier, job.exam, inputs)
        ):
            result_folder.clear(job.folder)


def _inputs(exam: ExamFiles) -> dict[str, Any] | None:
    try:
        return exam.hashes()
    except (InputError, OSError):  # reported when it is segmented, after the old result has gone
        return None


def _still_true(job: Job, summary: dict[str, Any], provenance: dict[str, Any]) -> bool:
    same = all(summary.get(key) == value for key, value in provenance.items())
    same = same and summary["exam"] == job.exam.name and summary["labels"]["scheme"] == job.labels
    return same and result_folder.is_whole(job.folder, summary)


def _of_another_exam(summary: dict[str, Any], exam: ExamFiles, inputs: dict[str, Any]) -> bool:
    """It came from another place, and from none of the same scans."""
    shared = any(scan in summary.get("inputs", {}).values() for scan in inputs.values())
    return summary.get("source_id") != exam.source_id and not shared
