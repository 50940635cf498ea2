"""Removing uploads that have expired, or whose patient was deleted on any workstation."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.db import Error, connection

from genunet.errors import GenunetError
from genunet.workstation.intake import marks, offers, staging
from genunet.workstation.models import Patient
from genunet.workstation.patients.matching import doubts, holder_of

SWEEP_SECONDS = 5


def note_patients(upload: staging.Upload, contents: offers.Contents) -> None:
    """Those whom its headers name beyond doubt, even if no one ever opens their exam's page."""
    for offer in contents.offers:
        if not (stated := offer.patient):
            continue
        if stored := marks.stored_with([offer.mark]):
            upload.note_patient(stored.patient_id)
        if (known := holder_of(stated.hospital_id)) and not doubts(known, stated):
            upload.note_patient(known.id)


def remove_orphans() -> None:
    for upload in staging.uploads():
        if Patient.objects.filter(id__in=upload.patients).count() < len(upload.patients):
            with suppress(staging.Gone), staging.opened(upload.id, UUID(upload.user)):
                offers.discard(upload)


@contextmanager
def sweeping() -> Iterator[None]:
    """In the server, since a long job would hold the worker up."""
    stop = threading.Event()

    def sweep() -> None:
        while not stop.wait(SWEEP_SECONDS):
            with suppress(Error, OSError, GenunetError):  # the next round tries again
                staging.remove_expired()
                remove_orphans()
            connection.close()

    threading.Thread(target=sweep, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
