"""Running a trainer until its budget is spent: logging, scoring and saving on the way."""

import math
import time
from collections.abc import Callable

import torch

from genunet.errors import GenunetError
from genunet.training.cases import Case
from genunet.training.curves import write_history
from genunet.training.holdout import mean_dice
from genunet.training.run_folder import RunFolder
from genunet.training.schedule import learning_rate
from genunet.training.trainer import Trainer

LOG_SECONDS = 15
LOGS_PER_RUN = 50  # at least, so that a short run has a curve too
SAVE_SECONDS = 60
SCORINGS_PER_RUN = 5


def run_to_budget(
    trainer: Trainer, held_out: list[Case], folder: RunFolder, report: Callable[[str], None]
) -> None:
    position, settings = trainer.position, trainer.settings
    saved_at, saved_progress = position.seconds, trainer.progress
    while trainer.progress < 1:
        row = _train_one_stretch(trainer)
        if not math.isfinite(row["loss"]):
            raise GenunetError(
                f"the loss stopped being a number by step {position.step}; "
                "start a new run with a lower optimizer.learning_rate"
            )
        line = _progress_line(trainer, row)
        milestone = _passed(saved_progress, trainer.progress, SCORINGS_PER_RUN)
        if milestone and held_out:
            scores = mean_dice(
                trainer.network, settings.form, held_out, settings.data.spacing_mm, trainer.bf16
            )
            row |= {f"dice_{region}": score for region, score in scores.items()}
            line += "  held-out Dice " + " / ".join(f"{score:.3f}" for score in scores.values())
        position.history.append(row)
        if milestone or position.seconds - saved_at >= SAVE_SECONDS:
            trainer.save(folder.checkpoint)
            write_history(position, folder.path)
            saved_at, saved_progress = position.seconds, trainer.progress
        report(line)


def _train_one_stretch(trainer: Trainer) -> dict[str, float]:
    position = trainer.position
    began, seconds_before, progress_before = time.monotonic(), position.seconds, trainer.progress
    figures = []
    while True:
        figures.append(trainer.step())
        position.seconds = seconds_before + time.monotonic() - began
        overdue = position.seconds - seconds_before >= LOG_SECONDS
        if overdue or _passed(progress_before, trainer.progress, LOGS_PER_RUN):
            break
    return {
        "step": position.step,
        "minutes": position.seconds / 60,
        "learning_rate": learning_rate(trainer.settings.optimizer, trainer.progress),
        **{name: torch.stack([f[name] for f in figures]).mean().item() for name in figures[0]},
        **trainer.branch_signs(),
    }


def _passed(before: float, now: float, parts: int) -> bool:
    return int(now * parts) > int(before * parts)


def _progress_line(trainer: Trainer, row: dict[str, float]) -> str:
    left = row["minutes"] * (1 / trainer.progress - 1)
    return (
        f"{trainer.progress:4.0%}  step {row['step']}  loss {row['loss']:.3f}  "
        f"{row['minutes']:.1f} min, about {left:.1f} left"
    )
