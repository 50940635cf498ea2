"""Many exams into one folder. A bad exam stops no other, and a rerun redoes only what changed."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, as_completed, wait
from pathlib import Path

from genunet.errors import GenunetError, LaterFormatError, UsageError, cause_of
from genunet.files import make_output_folder
from genunet.imaging.labels import BRATS_2023, scheme_named
from genunet.pipeline.extras import extras_named
from genunet.pipeline.job import Job, Setup, drop_stale_result, open_model, run_job
from genunet.pipeline.segmenter import PathLike
from genunet.pipeline.workers import default_workers, open_executor
from genunet.results import folder as result_folder
from genunet.results.review_page import PAGE, write_review_page
from genunet.results.table import TABLE, Outcome, remove_table, write_table
from genunet.runtime.forms import choose_form
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.sources.exam_files import ExamFiles
from genunet.sources.key import KEY_FILE, write_key
from genunet.sources.layouts import find_exams

FROM_ANOTHER_MODEL = "its result is from another model or pruning; segment it again"


def segment_cohort(
    exams: PathLike | Iterable[PathLike | ExamFiles],
    out: PathLike,
    *,
    model: PathLike | None = None,
    prune: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    trust_names: bool = False,
    labels: str = BRATS_2023.name,
    save: Iterable[str] = (),
    workers: int | None = 0,
    scheduler: str | None = None,
    finished: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """Do what `genunet segment PATH... -o OUT` does, and give each exam's outcome.

    `workers` is a number of processes: 0 stays in this one, and None chooses as the command does.
    """
    folder = ModelFolder.open(model)
    form = choose_form(folder, prune).form
    setup = Setup(
        folder.path.resolve(),
        folder.sha256,
        form,
        str(device),
        Precision.named(precision),
        trust_names,
    )
    scheme, extras, out = scheme_named(labels).name, extras_named(save), Path(out).absolute()
    found = _found(exams)
    _check_apart(found, out)
    make_output_folder(out)
    write_key(out, found)
    jobs = [Job(exam, out / exam.name, setup, scheme, extras) for exam in found]
    workers = default_workers(len(jobs)) if workers is None else min(workers, len(jobs))
    outcomes: dict[str, Outcome] = {}
    begun = False
    try:
        with open_executor(workers, scheduler) as executor:
            if (out / TABLE).exists():
                _check_setup(executor, setup)
            remove_table(out)
            (out / PAGE).unlink(missing_ok=True)
            begun = True
            running = {executor.submit(run_job, job): job for job in jobs}
            for future in as_completed(running):
                outcome = _outcome(future, running[future])
                outcomes[outcome.name] = outcome
                finished(outcome)
    finally:
        if begun:
            for exam in found:
                outcomes.setdefault(exam.name, Outcome(exam.name, error="the run ended before it"))
            everything = [*outcomes.values(), *_earlier_results(out, outcomes, setup)]
            write_table(out, everything)
            write_review_page(out, everything)
    return [outcomes[exam.name] for exam in found]


def _found(given: PathLike | Iterable[PathLike | ExamFiles]) -> list[ExamFiles]:
    items = [given] if isinstance(given, PathLike) else list(given)
    paths = [Path(item) for item in items if not isinstance(item, ExamFiles)]
    exams = [item for item in items if isinstance(item, ExamFiles)] + find_exams(paths)
    if not exams:
        raise UsageError("no exams found; `genunet inspect` shows what was passed over, and why")
    return exams


def _check_setup(executor: Executor, setup: Setup) -> None:
    """Only a worker knows its device. Faults other than the call's are left to the exams."""
    wait([opening := executor.submit(open_model, setup)])
    if not opening.cancelled() and isinstance(error := opening.exception(), UsageError):
        raise error


def _outcome(future: Future[Outcome], job: Job) -> Outcome:
    try:
        return future.result()
    except UsageError:
        raise
    except (CancelledError, OSError) as error:
        raise GenunetError("the cluster was lost; run the command again to go on") from error
    except Exception as error:  # its worker died
        drop_stale_result(job)
        return Outcome(job.exam.name, error=cause_of(error))


def _earlier_results(out: Path, outcomes: dict[str, Outcome], setup: Setup) -> Iterator[Outcome]:
    """The table describes the whole folder, so exams segmented one by one add up."""
    listed = {str(o.summary["inputs"]) for o in outcomes.values() if o.summary}
    for folder in out.iterdir():
        if folder.name in outcomes or folder.name.startswith("."):
            continue
        try:
            summary = result_folder.read_summary(folder)
        except LaterFormatError as error:
            yield Outcome(folder.name, error=cause_of(error))
            continue
        if summary is None or str(summary.get("inputs")) in listed:  # it has a new name
            continue
        model = summary.get("model", {})
        if (model.get("sha256"), model.get("form")) == (setup.model_sha256, setup.form):
            yield Outcome(folder.name, summary, unchanged=True)
        else:
            yield Outcome(folder.name, error=FROM_ANOTHER_MODEL)


def _check_apart(exams: list[ExamFiles], out: Path) -> None:
    inputs = {exam.folder.resolve() for exam in exams}
    for exam in exams:
        if exam.name.casefold() in (TABLE, PAGE, KEY_FILE):
            raise UsageError(f"an exam cannot be named {exam.name}; rename it")
        if (out / exam.name).resolve() in inputs:
            raise UsageError(f"{out / exam.name} holds an input; choose another folder with -o")
