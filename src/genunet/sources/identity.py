"""Who a DICOM study belongs to, and the pseudonym that stands for them."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True, repr=False)  # so that no log or traceback prints it
class Identity:
    patient_name: str = ""
    patient_id: str = ""
    birth_date: str = ""
    study_date: str = ""
    study_uid: str = ""
    sex: str = field(default="", compare=False)
    sources: tuple[Path, ...] = field(default=(), compare=False)  # folders and archives

    @property
    def patient(self) -> tuple[str, str, str]:
        name = " ".join(re.split(r"[\s^=,]+", self.patient_name.casefold())).strip()
        return self.patient_id, name, self.birth_date

    @property
    def pseudonym(self) -> str:
        """The study's UID acts as a salt, so a list of names or IDs does not reverse it.

        A part shared by a patient's visits could not have that salt, so there is none.
        """
        return "exam-" + code_of(self.study_uid, self.study_date, *self.patient, length=12)

    @property
    def private_text(self) -> str:
        return f"{self.patient_name} {self.patient_id}"


def completed(identities: Iterable[Identity]) -> dict[Identity, Identity]:
    """Each with its blank dates filled in from the other series of its study and patient."""

    def study(who: Identity) -> Hashable:
        return who.study_uid, who.patient[:2]

    given = list(identities)
    whole = _filled(_filled(given, "birth_date", study), "study_date", study)
    return dict(zip(given, whole, strict=True))


def patients_of(identities: list[Identity]) -> list[tuple[str, str, str]]:
    """A blank birth date does not make another patient of the same ID and name."""
    return [who.patient for who in _filled(identities, "birth_date", lambda who: who.patient[:2])]


def _filled(
    identities: list[Identity], date: str, group: Callable[[Identity], Hashable]
) -> list[Identity]:
    """Only where the group agrees on one date, and someone is named at all."""
    dates = defaultdict(set)
    for who in identities:
        if getattr(who, date) and any(who.patient[:2]):
            dates[group(who)].add(getattr(who, date))
    sole = {key: min(found) for key, found in dates.items() if len(found) == 1}
    return [replace(who, **{date: sole.get(group(who), getattr(who, date))}) for who in identities]


def code_of(*parts: object, length: int) -> str:
    digest = hashlib.sha256(ascii(parts).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:length]
