"""Storing a confirmed exam, once."""

from collections.abc import Callable
from datetime import date

from django.db import IntegrityError, transaction

from genunet.errors import InputError
from genunet.imaging.exam import reference_among
from genunet.workstation.access import audit
from genunet.workstation.intake import marks
from genunet.workstation.intake.assignment import Assignment
from genunet.workstation.models import Patient, Study, User
from genunet.workstation.patients import changes
from genunet.workstation.responses import Conflict
from genunet.workstation.store.studies import pack


class AlreadyStored(Conflict):
    def __init__(self, study: Study) -> None:
        super().__init__("this exam is already here")
        self.study = study


def file_exam(assignment: Assignment, whose: Callable[[], Patient], day: date, user: User) -> Study:
    """`whose` is asked again if someone else adds the same patient or exam at the same moment."""
    files = assignment.exam_files()
    exam = files.read()
    known = assignment.scan_marks()
    scans = {known.get(s) or marks.of_scan(volume) for s, volume in exam.volumes.items()}
    if len(scans) < len(exam.volumes):
        raise InputError("duplicate sequence: two of the chosen images are the same")
    identities = (image.exam.identity for image in assignment.chosen().values())
    own = scans | {marks.of_study(who) for who in identities if who}
    headers = files.source_datasets(reference_among(files.sequences)) if files.is_dicom else []
    packed, scanned_as = pack(exam, headers), _as_data(assignment.offer.patient)
    for _ in range(2):
        if stored := marks.stored_with(own):
            raise AlreadyStored(stored)
        patient = whose()
        try:
            with transaction.atomic():
                if patient._state.adding:
                    changes.add(patient, user)
                study = packed.store(
                    patient, day, marks.joined(own), user, own, scanned_as=scanned_as
                )
                audit.record(user, "imported an exam", study)
            return study
        except IntegrityError:
            continue
    raise Conflict("someone else is changing this patient; import again")


def _as_data(stated: Patient | None) -> dict[str, str]:
    if not stated:
        return {}
    born = str(stated.birth_date or "")
    return {"name": stated.name, "hospital_id": stated.hospital_id, "birth_date": born}
