"""What the worker process does: take the queue's exams one by one."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from django.db import connection

from genunet.errors import cause_of
from genunet.pipeline.workers import EXAM_LIMIT_SECONDS
from genunet.workstation.intake import jobs
from genunet.workstation.models import Study
from genunet.workstation.site import Site
from genunet.workstation.store.database import OUTAGE

if TYPE_CHECKING:
    from genunet.pipeline.segmenter import Segmenter

POLL_SECONDS = 0.2
RENEW_SECONDS = 10
IDLE_SECONDS = 600
TOOK_TOO_LONG = 75  # an exit status


def work(site: Site, last_status: int) -> None:
    """Returns when long idle, since only a process's end frees all of a model's memory."""
    worker, last_busy = jobs.worker_name(), time.monotonic()
    while time.monotonic() - last_busy < IDLE_SECONDS:
        try:
            if last_status:
                jobs.count_crash(worker, _cause_of_death(last_status))
                last_status = 0
            if study := jobs.claim(worker):
                run(study, site)
                last_busy = time.monotonic()
                continue
        except OUTAGE:
            connection.close()  # the next query connects anew
        time.sleep(POLL_SECONDS)


def run(study: Study, site: Site) -> None:
    """Store the claimed exam's result, or why it has none. An outage is no fault of the exam's."""
    try:
        with _leased(study):
            from genunet.workstation.intake.segmenting import segment_study

            segmenter = _segmenter(site)
            segmenter.trust_names = study.trust_names
            segment_study(
                study, segmenter, lambda stage, done: jobs.renew(study, stage=stage, progress=done)
            )
    except OUTAGE:
        raise
    except Exception as error:
        jobs.fail(study, cause_of(error))


@cache
def _segmenter(site: Site) -> "Segmenter":
    from genunet.pipeline.segmenter import Segmenter

    segmenter = Segmenter(site.model, precision=site.precision)
    segmenter.runtime  # noqa: B018 (a model that does not load must not be kept)
    return segmenter


@contextmanager
def _leased(study: Study) -> Iterator[None]:
    done = threading.Event()

    def keep() -> None:
        for _ in range(int(EXAM_LIMIT_SECONDS / RENEW_SECONDS)):
            if done.wait(RENEW_SECONDS):
                return
            with suppress(jobs.JobLost, *OUTAGE):  # the job's next stage meets either itself
                jobs.renew(study)
            connection.close()
        os._exit(TOOK_TOO_LONG)

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _cause_of_death(status: int) -> str:
    if status == TOOK_TOO_LONG:
        return f"segmenting was stopped after {EXAM_LIMIT_SECONDS // 60} minutes"
    return f"the segmenting process died (status {status}), perhaps for lack of memory"
