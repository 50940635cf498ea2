"""Several runs at once, each in a process with its share of the cores."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

import torch

from genunet.errors import GenunetError
from genunet.pipeline.workers import end_with_parent

T = TypeVar("T")


def in_processes(work: Callable[..., T], tasks: Sequence[Sequence[Any]], jobs: int) -> Iterator[T]:
    """The results, as they come."""
    threads = max(torch.get_num_threads() // jobs, 1)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, _settle_in, (threads,)) as processes:
        # The pool would queue a task ahead, and begin it after Ctrl-C has stopped the others.
        feeder = ThreadPoolExecutor(jobs)
        try:
            fed = [feeder.submit(lambda t: processes.submit(work, *t).result(), t) for t in tasks]
            yield from (future.result() for future in as_completed(fed))
        except BrokenExecutor as error:
            raise GenunetError(
                "a job died: out of memory, or killed; run the same command to resume"
            ) from error
        finally:
            feeder.shutdown(cancel_futures=True)


def _settle_in(threads: int) -> None:
    torch.set_num_threads(threads)
    end_with_parent()  # or it would keep its run claimed from the command that resumes it
