"""One exam of a cohort, from its files to its result folder. A job can be sent to any worker."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from genunet.errors import InputError, LaterFormatError, UsageError, cause_of
from genunet.pipeline.extras import Extra
from genunet.pipeline.segmenter import Segmenter
from genunet.results import folder as result_folder
from genunet.results.table import Outcome
from genunet.sources.exam_files import ExamFiles

_LOADING = threading.Lock()


@dataclass(frozen=True)
class Setup:
    """What a worker builds its segmenter from."""

    model: Path
    model_sha256: str  # a cluster's worker outlives a model that is retrained in place
    device: str
    bf16: bool
    trust_names: bool

    def segmenter(self) -> Segmenter:
        with _LOADING:
            return _load(self)


@lru_cache(maxsize=1)
def _load(setup: Setup) -> Segmenter:
    return Segmenter(
        setup.model, device=setup.device, bf16=setup.bf16, trust_names=setup.trust_names
    )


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
    kept: tuple[Path, ...] = ()
    try:
        if job.folder.exists():
            if summary := _still_true(job, segmenter):
                return Outcome(name, summary, unchanged=True)
            kept = tuple(result_folder.clear(job.folder))
        segmenter.segment_files(job.exam, job.extras).save(job.folder, job.labels)
        return Outcome(name, result_folder.read_summary(job.folder), kept_aside=kept)
    except Exception as error:
        if isinstance(error, UsageError) and not isinstance(error, LaterFormatError):
            raise
        return Outcome(name, error=cause_of(error), kept_aside=kept)


def _still_true(job: Job, segmenter: Segmenter) -> dict[str, Any] | None:
    # Asked first, since a model that cannot load must not cost the earlier result.
    wanted = segmenter.provenance(job.extras) | {"exam": job.exam.name}
    if (summary := result_folder.read_summary(job.folder)) is None:
        return None
    try:
        wanted["inputs"] = job.exam.hashes()
    except (InputError, OSError):
        return None
    same = all(summary.get(key) == value for key, value in wanted.items())
    same = same and summary["labels"]["scheme"] == job.labels
    return summary if same and result_folder.is_whole(job.folder, summary) else None
