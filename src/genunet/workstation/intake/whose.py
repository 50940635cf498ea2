"""Under which patient an exam is filed. No one is merged or split without the user's word."""

from dataclasses import dataclass

from django.http import QueryDict

from genunet.errors import InputError
from genunet.workstation.intake.offers import Offer
from genunet.workstation.intake.staging import Upload
from genunet.workstation.models import Patient, key_of_id
from genunet.workstation.patients.forms import Details, details_of, picked_patient
from genunet.workstation.patients.matching import doubts, holder_of, namesakes, resembling

NEW = "new"
WARNED = "!"  # ends the value of a choice that was shown with what stands against it
RECENT = 3


@dataclass(frozen=True)
class Option:
    patient: Patient
    doubts: list[str]

    @property
    def key(self) -> str:
        return str(self.patient.id)

    @property
    def value(self) -> str:
        return self.key + WARNED * bool(self.doubts)


class Whose:
    def __init__(self, offer: Offer, upload: Upload, posted: QueryDict) -> None:
        self.stated = offer.patient
        self.details = Details(initial=details_of(self.stated) if self.stated else {})
        answer = posted.get("patient", "")
        self.choice, self.was_warned = answer.removesuffix(WARNED), answer.endswith(WARNED)
        if self.choice == NEW:
            self.details = Details(posted)
        elif posted.get("name"):  # kept, but not judged
            self.details = Details(initial=posted.dict())
        described = self.details.patient() if self.details.is_valid() else self.stated
        self.similar = resembling(described) if described else []
        earlier = [key for key in dict.fromkeys(upload.settled.values()) if key][-RECENT:]
        has_id = self.stated and key_of_id(self.stated.hospital_id)
        keys = [upload.patient, self.choice, *([] if has_id else earlier)]
        patients = dict.fromkeys([*self.similar, *filter(None, map(picked_patient, keys))])
        self.options = [Option(p, doubts(p, described) if described else []) for p in patients]
        if not posted:
            self.choice = self._proposed(upload.patient)

    @property
    def matched(self) -> Patient | None:
        """The one whom the headers name beyond doubt."""
        return next((o.patient for o in self.options if self.stated and not o.doubts), None)

    @property
    def new_value(self) -> str:
        return NEW + WARNED * bool(self.similar)

    def patient(self) -> Patient:
        """A known one, or a new one who is not yet saved."""
        if self.choice == NEW:
            return self._as_typed()
        if not (patient := picked_patient(self.choice)):
            raise InputError("choose the patient")
        if self._header_doubts(patient) and not self.was_warned:
            raise InputError(
                "the exam's details differ from this patient's; check, and import again"
            )
        return patient

    def _proposed(self, started_from: str) -> str:
        sure = [option.key for option in self.options if not option.doubts]
        if started_from:
            return started_from if started_from in sure else ""
        if self.matched:
            return str(self.matched.id)
        return "" if self.similar else NEW

    def _as_typed(self) -> Patient:
        if not self.details.is_valid():
            raise InputError("correct the patient's details")
        typed = self.details.patient()
        alike = namesakes(typed)  # first, lest one added just now be found only by name
        if holder := holder_of(typed.hospital_id):
            if doubts(holder, typed) or self._header_doubts(holder):
                raise InputError(
                    "a known patient has this ID; choose them if it is the same person, "
                    "or else give the new patient another ID"
                )
            return holder
        if alike and not self.was_warned:
            raise InputError(
                "a known patient has this name; choose them, or import again if it is someone else"
            )
        return typed

    def _header_doubts(self, patient: Patient) -> list[str]:
        return doubts(patient, self.stated) if self.stated else []
