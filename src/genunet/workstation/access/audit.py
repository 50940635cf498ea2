"""Recording who saw and changed what."""

from genunet.workstation.models import AuditEvent, Patient, Study, User


def record(
    user: User | None, action: str, subject: Patient | Study | None = None, detail: str = ""
) -> None:
    """Call it in the transaction of the change. `detail` must tell nothing of the patient."""
    event = AuditEvent(user=user, action=action, detail=detail)
    if isinstance(subject, Study):
        event.patient_key, event.study_key = subject.patient_id, subject.id
    elif subject:
        event.patient_key = subject.id
    event.save()
