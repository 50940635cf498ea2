"""Recording who saw and changed what."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from genunet.workstation.models import AuditEvent, Patient, Study, User

FOLD = timedelta(minutes=5)
FOLDED = ("viewed", "searched")


def record(
    user: User | None, action: str, subject: Patient | Study | None = None, detail: str = ""
) -> None:
    """Call it in the transaction of the change. `detail` must tell nothing of the patient.

    A view or a search is recorded once in a few minutes, however often it recurs.
    """
    event: dict[str, Any] = {"user": user, "action": action, "detail": detail[:200]}
    if isinstance(subject, Study):
        event |= {"patient_key": subject.patient_id, "study_key": subject.id}
    else:
        event |= {"patient_key": subject and subject.id, "study_key": None}
    repeats = AuditEvent.objects.filter(**event, time__gt=timezone.now() - FOLD)
    if not (action.startswith(FOLDED) and repeats.exists()):
        AuditEvent.objects.create(**event)
