"""Running a trainer until its budget is spent: logging, scoring and saving on the way."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
    try:
        with _deferred_interrupt() as interrupted:
            _run(trainer, held_out, folder, report, interrupted)
    except torch.OutOfMemoryError as error:
        raise GenunetError(
            "the GPU ran out of memory; start a new run with a smaller data.batch or data.patch"
        ) from error
    if interrupted.is_set():
        report(f"Saved at step {trainer.position.step}. Run the same command to resume.")
        raise KeyboardInterrupt


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, since half a step cannot be saved."""
    interrupted = threading.Event()
    usual = signal.default_int_handler
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not usual:
        yield interrupted
        return

    def defer(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        interrupted.set()

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)


def _run(
    trainer: Trainer,
    held_out: list[Case],
    folder: RunFolder,
    report: Callable[[str], None],
    interrupted: threading.Event,
) -> None:
    position, settings = trainer.position, trainer.settings
    saved_at, saved_progress = position.seconds, trainer.progress
    cold, stopping = True, False
    while trainer.progress < 1 and not stopping:
        row = _train_one_stretch(trainer, cold, interrupted)
        cold, stopping = False, interrupted.is_set()
        if not math.isfinite(row["loss"]):
            raise GenunetError(
                f"the loss stopped being a number by step {position.step}; "
                "start a new run with a lower optimizer.learning_rate"
            )
        line = _progress_line(trainer, row)
        milestone = _passed(saved_progress, trainer.progress, SCORINGS_PER_RUN)
        if milestone and held_out and not stopping:
            scores = mean_dice(
                trainer.network, settings.form, held_out, settings.data.spacing_mm, trainer.bf16
            )
            row |= {f"dice_{region}": score for region, score in scores.items()}
            line += "  held-out Dice " + " / ".join(f"{score:.3f}" for score in scores.values())
        position.history.append(row)
        if milestone or stopping or position.seconds - saved_at >= SAVE_SECONDS:
            write_history(position, folder.path)
            trainer.save(folder.checkpoint)
            saved_at, saved_progress = position.seconds, trainer.progress
        report(line)


def _train_one_stretch(
    trainer: Trainer, cold: bool, interrupted: threading.Event
) -> dict[str, float]:
    position = trainer.position
    began, seconds_before, progress_before = time.monotonic(), position.seconds, trainer.progress
    figures = []
    while True:
        figures.append(trainer.step())
        if cold:  # the device chooses its kernels, which could outlast the learning rate's warm-up
            cold, began = False, time.monotonic()
        position.seconds = seconds_before + time.monotonic() - began
        overdue = position.seconds - seconds_before >= LOG_SECONDS
        if (
            overdue
            or interrupted.is_set()
            or _passed(progress_before, trainer.progress, LOGS_PER_RUN)
        ):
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
    done, minutes = trainer.progress, row["minutes"]
    line = f"{done:4.0%}  step {row['step']}  loss {row['loss']:.3f}  {minutes:.1f} min"
    return f"{line}, about {minutes * (1 / done - 1):.1f} left" if 0 < done < 1 else line
