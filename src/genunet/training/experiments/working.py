"""Training and scoring what is unfinished. Any number of processes may do so at once."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import starmap
from pathlib import Path

import filelock

from genunet.errors import GenunetError, cause_of
from genunet.files import make_output_folder, read_versioned, write_json
from genunet.training.experiments.jobs import in_processes
from genunet.training.experiments.plan import Plan, Run, Trial
from genunet.training.experiments.scoring import score
from genunet.training.experiments.tables import Table
from genunet.training.fitting import fit
from genunet.training.hardware import training_device
from genunet.training.review import Watching
from genunet.training.run_folder import RunFolder
from genunet.training.trained import Trained

COST, FORMAT, FORMAT_VERSION = "cost.json", "genunet-experiment-cost", 1
LOG, FAILURE = "log.txt", "failure.txt"


def trials_by_run(plan: Plan, tables: list[Table]) -> list[list[Trial]]:
    runs: dict[Path, dict[str, Trial]] = defaultdict(dict)
    for table in tables:
        for trial in plan.trials_of(table):
            runs[trial.run.folder][trial.form] = trial
    return [list(trials.values()) for trials in runs.values()]


def work_through(plan: Plan, tables: list[Table], device: str, jobs: int) -> Iterator[str]:
    """Take each unfinished run that no other process has, and tell how it ended."""
    tasks = [
        (trials, plan.is_recipe(trials[0].run), device)
        for trials in trials_by_run(plan, tables)
        if not all(trial.finished for trial in trials)
    ]
    if jobs == 1:
        yield from filter(None, starmap(_take, tasks))
    else:
        yield from filter(None, in_processes(_take, tasks, jobs))


def claim_of(run: Run) -> filelock.BaseFileLock:
    return filelock.FileLock(run.folder / ".claim", blocking=False)


def _take(trials: list[Trial], every_form: bool, device: str) -> str | None:
    run = trials[0].run
    make_output_folder(run.folder)
    try:
        claim = claim_of(run).acquire()
    except filelock.Timeout:
        return None
    with claim:
        unfinished = [trial for trial in trials if not trial.finished]
        return _attempt(run, unfinished, every_form, device) if unfinished else None


def _attempt(run: Run, trials: list[Trial], every_form: bool, device: str) -> str:
    (run.folder / FAILURE).unlink(missing_ok=True)
    began = time.process_time()
    try:
        with (run.folder / LOG).open("a", encoding="utf-8") as log:
            trained = _train(run, every_form, device, lambda s: print(s, file=log, flush=True))
        for trial in trials:
            score(trial, trained, training_device(device))
    except GenunetError as error:  # one that diverges must not hold up the others
        (run.folder / FAILURE).write_text(cause_of(error), "utf-8")
        return f"{run.folder.name} failed: {cause_of(error)}"
    return f"{run.folder.name} is finished, after {time.process_time() - began:.0f} s of CPU time."


def _train(run: Run, every_form: bool, device: str, report: Callable[[str], None]) -> Trained:
    split, resumed, began = run.split, RunFolder(run.folder).started, time.process_time()
    trained = fit(
        run.folder,
        run.settings,
        split.training + split.held_out,
        [case.name for case in split.training],
        [case.name for case in split.held_out],
        watching=Watching(every_form=every_form, curves=False),
        device=device,
        report=report,
    )
    on_gpu = training_device(device).type == "cuda"
    if on_gpu or not resumed:
        # On a CPU the clock would count whatever else the machine was doing.
        seconds = trained.position.seconds if on_gpu else time.process_time() - began
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        write_json(run.folder / COST, header | {"seconds": seconds})
    return trained


def training_seconds(run: Run) -> float | None:
    """Of the CPU or the GPU. None for a run that was resumed on a CPU."""
    path = run.folder / COST
    return read_versioned(path, FORMAT, FORMAT_VERSION)["seconds"] if path.exists() else None
