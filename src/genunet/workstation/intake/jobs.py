"""The queue. A job is its exam's row, and each change is one conditional update of that row."""

import socket
import uuid
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from genunet.errors import GenunetError
from genunet.workstation.intake.wording import reworded
from genunet.workstation.models import State, Study

LEASE = timedelta(seconds=60)  # by the database's clock, since workstations' clocks may differ
MOST_CRASHES = 3
MOST_ATTEMPTS = 10  # counting those that ended with the whole workstation or its database
MAX_ERROR_LENGTH = 2000


class JobLost(GenunetError):
    """The exam was deleted, or another worker has it now."""


def worker_name() -> str:
    """The same after a restart, and another for each data folder and computer."""
    return salted_hmac("worker", socket.gethostname()).hexdigest()


def claim(worker: str) -> Study | None:
    """The oldest exam that no one is working on. The worker asks only when it has none."""
    cut_off = Q(state=State.RUNNING) & (Q(worker=worker) | Q(lease_until__lt=Now()))
    free = Study.objects.filter(Q(state=State.QUEUED) | cut_off)
    while study := free.order_by("imported").first():
        unchanged = free.filter(id=study.id, claim=study.claim)
        study.claim = uuid.uuid4()
        if study.attempts >= MOST_ATTEMPTS:
            cause = f"it was cut off {study.attempts} times; check the memory and the database"
            unchanged.update(state=State.FAILED, error=cause)
        elif unchanged.update(
            state=State.RUNNING,
            worker=worker,
            claim=study.claim,
            lease_until=Now() + LEASE,
            attempts=F("attempts") + 1,
            stage="Starting",
            progress=0,
        ):
            return study
    return None


def renew(study: Study, **changes: object) -> None:
    if not _held(study).update(lease_until=Now() + LEASE, **changes):
        raise JobLost


def fail(study: Study, cause: str) -> None:
    _held(study).update(state=State.FAILED, error=reworded(cause)[:MAX_ERROR_LENGTH])


def count_crash(worker: str, cause: str) -> None:
    """Against the exam that the worker had when it died, if any."""
    had = Study.objects.filter(state=State.RUNNING, worker=worker)
    last = had.filter(crashes__gte=MOST_CRASHES - 1)
    last.update(state=State.FAILED, error=f"{cause}, on each of {MOST_CRASHES} tries")
    had.update(state=State.QUEUED, crashes=F("crashes") + 1)


def retry(study: Study, trust_names: bool) -> bool:
    """False if it is no longer failed."""
    failed = Study.objects.filter(id=study.id, state=State.FAILED)
    fresh = {"error": "", "attempts": 0, "crashes": 0, "claim": None}
    return bool(failed.update(state=State.QUEUED, trust_names=trust_names, **fresh))


def _held(study: Study) -> QuerySet[Study]:
    return Study.objects.filter(id=study.id, state=State.RUNNING, claim=study.claim)
