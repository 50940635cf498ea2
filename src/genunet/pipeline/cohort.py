"""Many exams into one folder. A bad exam stops no other, and a rerun redoes only what changed."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from genunet.errors import InputError, LaterFormatError, UsageError, cause_of
from genunet.files import make_output_folder
from genunet.imaging.labels import BRATS_2023, scheme_named
from genunet.pipeline.segmenter import PathLike, Segmenter
from genunet.results import folder as result_folder
from genunet.results.table import Outcome, remove_table, write_table
from genunet.sources.exam_files import ExamFiles
from genunet.sources.layouts import find_exams

THREADS = 2  # one exam is read or written while another is in the network


def segment_cohort(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    segmenter: Segmenter | None = None,
    labels: str = BRATS_2023.name,
) -> list[Outcome]:
    """Do what `genunet segment PATH... -o OUT` does, and give each exam's outcome."""
    paths = [paths] if isinstance(paths, PathLike) else paths
    return run_cohort(exams_in(paths), Path(out), segmenter or Segmenter(), labels)


def exams_in(paths: Iterable[PathLike]) -> list[ExamFiles]:
    folders = [Path(path) for path in paths]
    if exams := find_exams(folders):
        return exams
    raise UsageError(
        f"no exams found in {', '.join(map(str, folders))}: an exam is a folder of NIfTI files "
        "whose names end in t1, t1ce, t2 and flair"
    )


def run_cohort(
    exams: list[ExamFiles],
    out: Path,
    segmenter: Segmenter,
    labels: str,
    finished: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    scheme_named(labels)
    _check_apart(exams, out)
    make_output_folder(out)
    remove_table(out)
    outcomes: dict[str, Outcome] = {}
    pool = ThreadPoolExecutor(THREADS)
    try:
        jobs = [pool.submit(_run_exam, exam, out / exam.name, segmenter, labels) for exam in exams]
        for job in as_completed(jobs):
            outcome = job.result()
            outcomes[outcome.name] = outcome
            finished(outcome)
    finally:
        pool.shutdown(cancel_futures=True)
        write_table(out, [*outcomes.values(), *_earlier_results(out, outcomes)])
    return [outcomes[exam.name] for exam in exams]


def _run_exam(exam: ExamFiles, folder: Path, segmenter: Segmenter, labels: str) -> Outcome:
    kept: list[Path] = []
    try:
        if folder.exists():
            if summary := _still_true(exam, folder, segmenter, labels):
                return Outcome(exam.name, summary, unchanged=True)
            kept = result_folder.clear(folder)
        segmenter.segment_files(exam).save(folder, labels)
        return Outcome(exam.name, result_folder.read_summary(folder), kept_aside=tuple(kept))
    except Exception as error:
        if isinstance(error, UsageError) and not isinstance(error, LaterFormatError):
            raise  # the model's fault, not this exam's
        return Outcome(exam.name, error=cause_of(error), kept_aside=tuple(kept))


def _still_true(exam: ExamFiles, folder: Path, segmenter: Segmenter, labels: str) -> dict | None:
    table = result_folder.label_table(scheme_named(labels))
    segmenter.runtime  # noqa: B018 (a model that cannot load must not cost earlier results)
    if (summary := result_folder.read_summary(folder)) is None:
        return None
    try:
        wanted = segmenter.provenance(exam.hashes()) | {"exam": exam.name, "labels": table}
    except (InputError, OSError):
        return None
    same = all(summary.get(key) == value for key, value in wanted.items())
    return summary if same and result_folder.is_whole(folder, summary) else None


def _earlier_results(out: Path, outcomes: dict[str, Outcome]) -> list[Outcome]:
    """The table describes the whole folder, so exams segmented one by one add up."""
    earlier = []
    for folder in out.iterdir():
        if folder.name not in outcomes and not folder.name.startswith("."):
            try:
                if summary := result_folder.read_summary(folder):
                    earlier.append(Outcome(folder.name, summary, unchanged=True))
            except LaterFormatError as error:
                earlier.append(Outcome(folder.name, error=cause_of(error)))
    return earlier


def _check_apart(exams: list[ExamFiles], out: Path) -> None:
    inputs = {exam.folder.resolve() for exam in exams}
    for exam in exams:
        if (out / exam.name).resolve() in inputs:
            raise UsageError(
                f"results would be written into the input {out / exam.name}; choose another -o"
            )
