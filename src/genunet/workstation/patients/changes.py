"""Editing and deleting patients and exams, each with its record in the audit trail."""

from datetime import date

from django.db import IntegrityError, transaction
from django.db.models import F
from django.shortcuts import get_object_or_404

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.intake import sweeping
from genunet.workstation.models import FollowUpChoice, Patient, Study, User, recheck_after_commit
from genunet.workstation.patients.erasing import erase_deleted
from genunet.workstation.patients.forms import details_of
from genunet.workstation.responses import Conflict

EDITED, REDATED, DELETED = "edited a patient", "changed an exam's date", "deleted an exam"
MOVED_AWAY, MOVED_HERE = "moved an exam to another patient", "moved an exam to this patient"


def add(patient: Patient, user: User) -> None:
    """Raises IntegrityError if the ID is taken."""
    with transaction.atomic():
        patient.save(force_insert=True)
        audit.record(user, "added a patient", patient)


def edit(patient: Patient, edited: Patient, revision: str, user: User) -> None:
    """`revision` is the one that the editor saw."""
    try:
        with transaction.atomic():
            patient = _locked(patient)
            if str(patient.revision) != revision:
                raise Conflict("someone else changed these details while you were editing")
            old, new = details_of(patient), details_of(edited)
            if changed := [field for field in new if new[field] != old[field]]:
                for field in changed:
                    setattr(patient, field, new[field])
                patient.revision += 1
                patient.save()
                audit.record(user, EDITED, patient, ", ".join(changed).replace("_", " "))
    except IntegrityError:
        raise InputError("another patient has that ID") from None


def filing_of(study: Study) -> str:
    return f"{study.patient_id} {study.date}"


@transaction.atomic
def refile(study: Study, patient: Patient, day: date, seen: str, user: User) -> None:
    """`seen` is the exam's filing as the user saw it."""
    patient, study = _locked(patient), _unsigned(study)
    if filing_of(study) != seen:
        raise Conflict("someone else moved this exam or changed its date meanwhile")
    if patient.id != study.patient_id:
        audit.record(user, MOVED_AWAY, study)
        chosen = FollowUpChoice.objects.filter(baseline=study)
        chosen.update(baseline=None, revision=F("revision") + 1)
        recheck_after_commit(study.patient_id)
        study.patient = patient
        audit.record(user, MOVED_HERE, study)
    if day != study.date:
        study.date = day
        audit.record(user, REDATED, study)
    study.save(update_fields=["patient", "date"])


def delete_exam(study: Study, user: User) -> None:
    with transaction.atomic():
        study = _unsigned(study)
        audit.record(user, DELETED, study)
        study.delete()


def delete_patient(patient: Patient, user: User) -> None:
    with transaction.atomic():
        patient = _locked(patient)
        exams = len(patient.studies.select_for_update().only("id"))  # a job may be storing
        audit.record(user, "deleted a patient", patient, f"exams: {exams}")
        patient.delete()
    sweeping.remove_orphans()
    erase_deleted()


def _locked(patient: Patient) -> Patient:
    return get_object_or_404(Patient.objects.select_for_update(), id=patient.id)


def _unsigned(study: Study) -> Study:
    study = get_object_or_404(Study.objects.select_for_update(), id=study.id)
    if study.is_signed:
        raise InputError(
            "an exam with a signed report can be neither moved, redated nor deleted; "
            "retract the report first"
        )
    return study
