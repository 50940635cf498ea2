"""Keeping a worker process alive beside the server, so that no exam can bring the server down."""

import ctypes
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genunet.workstation.site import Site

NICENESS = 5
BELOW_NORMAL_PRIORITY_CLASS = 0x4000
WATCH_SECONDS = 0.2
PAUSE_SECONDS = 1  # after a death, lest one that recurs take a whole core


@contextmanager
def running(site: "Site") -> Iterator[None]:
    stop = threading.Event()
    minder = threading.Thread(target=_mind, args=(site, stop), daemon=True)
    minder.start()
    try:
        yield
    finally:
        stop.set()
        minder.join()


def _mind(site: "Site", stop: threading.Event) -> None:
    status = 0
    while not stop.wait(PAUSE_SECONDS if status else 0):
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=_work, args=(site, status), daemon=True)
        try:
            process.start()
        except OSError:  # short of memory or of processes, for now
            stop.wait(PAUSE_SECONDS)
            continue
        while process.is_alive() and not stop.is_set():
            process.join(WATCH_SECONDS)
        process.kill()  # a result is stored in one transaction, so any moment will do
        process.join()
        status = process.exitcode or 0
        process.close()


def _work(site: "Site", last_status: int) -> None:
    _give_way()  # first, since threads take their priority from the one that starts them
    from genunet.pipeline.workers import settle_in

    settle_in(threads=0)
    site.configure()
    from genunet.workstation.intake.working import work

    work(site, last_status)


def _give_way() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
