"""Running a trainer until its budget is spent, in stretches, on every rank alike."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from genunet.errors import GenunetError
from genunet.networks.config import Form
from genunet.training.trainer import Trainer

LOG_SECONDS = 15
LOGS_PER_RUN = 50  # at least, so that a short run has a curve too


@dataclass(frozen=True)
class Stretch:
    """The steps between two lines of the log."""

    start: float  # as shares of the budget
    end: float
    figures: dict[str, float]  # means over its steps and the ranks
    interrupted: bool

    def passes(self, parts: int) -> bool:
        """Whether it ends one of so many equal parts of the run."""
        return _passed(self.start, self.end, parts)


def run_to_budget(trainer: Trainer, review: Callable[[Stretch], None]) -> None:
    """`review` follows each stretch. A cut that it makes on one rank holds for all."""
    try:
        with _deferred_interrupt() as interrupted:
            cold = True
            while trainer.progress < 1:
                stretch, cold = _train_one_stretch(trainer, cold, interrupted), False
                review(stretch)
                (cut,) = trainer.ranks.largest(trainer.position.cut.cheapness)
                trainer.position.cut = list(Form)[int(cut)]
                if stretch.interrupted:
                    raise KeyboardInterrupt
    except torch.OutOfMemoryError as error:
        raise GenunetError(
            "the GPU ran out of memory; start a new run with a smaller data.batch or data.patch"
        ) from error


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
    if interrupted.is_set():  # it came after the last step
        raise KeyboardInterrupt


def _train_one_stretch(trainer: Trainer, cold: bool, interrupted: threading.Event) -> Stretch:
    position, ranks = trainer.position, trainer.ranks
    began, seconds_before, start = time.monotonic(), position.seconds, trainer.progress
    figures = defaultdict(list)
    while True:
        for name, figure in trainer.step().items():
            figures[name].append(figure)
        if cold:  # the device chooses its kernels, which could outlast the learning rate's warm-up
            cold, began = False, time.monotonic()
        # One clock for all ranks, since the learning rate may follow it.
        seconds, stopping = ranks.largest(time.monotonic() - began, interrupted.is_set())
        position.seconds = seconds_before + seconds
        if stopping or seconds >= LOG_SECONDS or _passed(start, trainer.progress, LOGS_PER_RUN):
            break
    means = {name: torch.stack(values).mean() for name, values in figures.items()}
    ranks.average(list(means.values()))
    return Stretch(start, trainer.progress, {n: m.item() for n, m in means.items()}, bool(stopping))


def _passed(before: float, now: float, parts: int) -> bool:
    return int(now * parts) > int(before * parts)
