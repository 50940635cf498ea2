"""Where a cohort's exams run: in threads, in worker processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager
from typing import Any

from genunet.errors import InputError, UsageError
from genunet.imaging.threads import usable_cores, work_one_by_one
from genunet.runtime.allocator import return_large_blocks
from genunet.runtime.cpu import limit_threads

THREADS = 2  # one exam is read or written while another is in the network
MOST_DEFAULT_WORKERS = 4  # each takes up to about 1 GB
EXAMS_WORTH_WORKERS = 4
EXAM_LIMIT_SECONDS = 900
CLUSTER_WAIT_SECONDS = 30


def default_workers(exams: int) -> int:
    return min(usable_cores(), MOST_DEFAULT_WORKERS) if exams >= EXAMS_WORTH_WORKERS else 0


@contextmanager
def open_executor(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler:
        with _cluster(scheduler) as client:
            yield client.get_executor(pure=False)
        return
    executor = WorkerProcesses(workers) if workers else ThreadPoolExecutor(THREADS)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


class WorkerProcesses(ThreadPoolExecutor):
    """Each thread minds one process, so one that dies or hangs costs only the exam it had."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._workers = [_Worker(max(usable_cores() // count, 1)) for _ in range(count)]
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, lambda pool: pool.submit(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.stop()
        super().shutdown(wait)

    def _run(self, start: Callable[[Executor], Future[Any]]) -> Any:
        worker = self._idle.get()
        try:
            return start(worker.pool()).result(EXAM_LIMIT_SECONDS)
        except TimeoutError as error:
            worker.stop()
            raise InputError(f"it was stopped after {EXAM_LIMIT_SECONDS} seconds") from error
        except BrokenExecutor as error:
            worker.stop()
            raise InputError("its worker process died: out of memory, or killed") from error
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._running: tuple[ProcessPoolExecutor, Future[int]] | None = None

    def pool(self) -> ProcessPoolExecutor:
        if self._running is None:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._running = pool, pool.submit(settle_in, self._threads)
        return self._running[0]

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            pool, pid = running
            if pid.exception() is None:
                for child in multiprocessing.active_children():
                    if child.pid == pid.result():
                        child.kill()
            pool.shutdown()


def settle_in(threads: int) -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    limit_threads(threads)
    if threads == 1:
        work_one_by_one()
    return_large_blocks()
    end_with_parent()
    return os.getpid()


def end_with_parent() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise UsageError(
            "--scheduler needs Dask; in the project's folder, run: pip install '.[cluster]'"
        ) from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # a loss is ours to report
    try:
        client = Client(address, timeout=CLUSTER_WAIT_SECONDS / 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}") from error
    with client:
        try:
            client.wait_for_workers(1, CLUSTER_WAIT_SECONDS)
        except TimeoutError as error:
            raise UsageError(f"the Dask scheduler at {address} has no workers") from error
        yield client
