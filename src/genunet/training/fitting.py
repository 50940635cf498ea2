"""One run, from cached cases to a checkpoint."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from genunet.errors import InputError, UsageError
from genunet.runtime.cuda import load_network
from genunet.runtime.model_folder import ModelFolder
from genunet.training import hardware
from genunet.training.cases import Case
from genunet.training.holdout import HeldOut
from genunet.training.loop import run_to_budget
from genunet.training.ranks import ALONE, Ranks
from genunet.training.review import Review, Watching
from genunet.training.run_folder import RunFolder
from genunet.training.settings import Settings, combine
from genunet.training.trained import Trained, load_trained
from genunet.training.trainer import Trainer


@dataclass(frozen=True)
class Plan:
    settings: Settings
    training: list[Case]
    held_out: list[Case]
    parent: ModelFolder | None = None  # the model to fine-tune
    labels: str | None = None  # the scheme that the user named


def fit(
    out: str | Path,
    settings: Settings,
    cases: Collection[Case],
    training: Collection[str],
    held_out: Collection[str] = (),
    *,
    watching: Watching | None = None,
    device: str = "auto",
    report: Callable[[str], None] = print,
) -> Trained:
    """Train, or resume the run in `out`, on cases chosen by name. Nothing is exported.

    This is `train` for callers with many runs. `cases` come from `cases.check_and_cache`, at the
    settings' spacing, and their cache may serve any number of runs; `data.holdout` is not used.
    `export(out)` makes a model folder later, and `load_trained(out)` gives this result again.
    """
    folder, by_name = RunFolder(Path(out)), {case.name: case for case in cases}
    if unknown := sorted({*training, *held_out} - by_name.keys()):
        raise UsageError(f"there is no case named {', '.join(unknown)}")
    if both := sorted({*training} & {*held_out}):
        raise UsageError(f"{', '.join(both)} cannot be both trained on and held out")
    first, second = ([by_name[name] for name in sorted(part)] for part in (training, held_out))
    plan = Plan(settings, first, second)
    with folder.claimed():
        if folder.started:
            folder.check_same_settings(settings)
        lead(folder, plan, hardware.training_device(device), watching or Watching(), report)
    return load_trained(out)


def lead(
    folder: RunFolder,
    plan: Plan,
    device: torch.device,
    watching: Watching,
    report: Callable[[str], None],
    ranks: Ranks = ALONE,
) -> None:
    """Start or resume the run in a claimed folder, and keep its files."""
    settings, training, held_out = plan.settings, plan.training, plan.held_out
    if not any(any(case.facts["counts"][1:]) for case in training):
        raise InputError("no case to train on has any tumor in its labels")
    record = _record(folder, plan) | {"hardware": hardware.describe(device, ranks.count)}
    trainer = Trainer(settings, training, device, ranks)
    if folder.started:
        trainer.load(folder.checkpoint)
        report(f"Resuming from step {trainer.position.step}.")
    elif plan.parent:
        trainer.network.load_state_dict(load_network(plan.parent).state_dict())
    folder.write(record)
    if not folder.started:  # a run that is killed at once must resume as this same run
        trainer.save(folder.checkpoint)
    if settings.pruning.auto and not held_out:
        report("Nothing will be pruned automatically: that needs held-out cases.")
    report(
        f"Training on {len(training)} of {len(record['cases'])} cases, {len(held_out)} held out, "
        f"in {'bf16' if trainer.bf16 else 'fp32'} on {record['hardware']}."
    )
    ranks.meet()
    review = Review(trainer, HeldOut(trainer, held_out), folder, watching, report)
    run_to_budget(trainer, review)
    folder.write(record | {"held_out_dice": review.final_scores()})


def follow(folder: RunFolder, device: torch.device, ranks: Ranks) -> None:
    """Take the same steps as the leading rank, from the files that it has prepared."""
    ranks.meet()
    trainer = Trainer(combine(folder.read()["settings"]), folder.training_cases(), device, ranks)
    trainer.load(folder.checkpoint)
    run_to_budget(trainer, lambda stretch: None)


def _record(folder: RunFolder, plan: Plan) -> dict[str, Any]:
    record: dict[str, Any] = {
        "cases": {case.name: case.cache.name for case in (*plan.training, *plan.held_out)},
        "training_cases": [case.name for case in plan.training],
        "held_out_cases": [case.name for case in plan.held_out],
        "fine_tuned_from": plan.parent.lineage if plan.parent else None,
        "settings": plan.settings.model_dump(mode="json"),
        "labels": plan.labels,
        "held_out_dice": {},
    }
    if folder.started:
        folder.check_same_cases(record["cases"])
        before = folder.read()
        if before["held_out_cases"] != record["held_out_cases"]:
            raise folder.another_run("other held-out cases")
        record["fine_tuned_from"] = before["fine_tuned_from"]
    return record
