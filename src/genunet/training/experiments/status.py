"""How far each run and table has come."""

from collections.abc import Iterator

import filelock

from genunet.training.checkpoint import read_checkpoint
from genunet.training.experiments.plan import Plan, Trial
from genunet.training.experiments.tables import Table
from genunet.training.experiments.working import FAILURE, claim_of, training_seconds, trials_by_run
from genunet.training.run_folder import RunFolder


def status(plan: Plan, tables: list[Table]) -> Iterator[str]:
    for trials in trials_by_run(plan, tables):
        run = trials[0].run
        yield f"{run.folder.name:28} {_state(trials):28} {run.changes}".rstrip()
    yield from (tally(plan, table) for table in tables)


def tally(plan: Plan, table: Table) -> str:
    runs = trials_by_run(plan, [table])
    finished = sum(all(trial.finished for trial in trials) for trials in runs)
    return f"{table.name}: {finished} of {len(runs)} runs are finished."


def failures(plan: Plan, tables: list[Table]) -> list[str]:
    folders = [trials[0].run.folder for trials in trials_by_run(plan, tables)]
    return [folder.name for folder in folders if (folder / FAILURE).exists()]


def _state(trials: list[Trial]) -> str:
    run = trials[0].run
    folder = RunFolder(run.folder)
    if all(trial.finished for trial in trials):
        seconds = training_seconds(run)
        return "finished" + (f", {seconds:.0f} s of training" if seconds else "")
    if (run.folder / FAILURE).exists():
        return f"failed: {(run.folder / FAILURE).read_text('utf-8')}"
    if not folder.started:
        return "waiting"
    step = read_checkpoint(folder.checkpoint)[1].step
    try:
        with claim_of(run):
            return f"stopped at step {step}"
    except filelock.Timeout:
        return f"running, past step {step}"
