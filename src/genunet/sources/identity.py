"""Who a DICOM study belongs to, and the pseudonym that stands for them."""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, repr=False)  # so that no log or traceback prints it
class Identity:
    patient_name: str = ""
    patient_id: str = ""
    birth_date: str = ""
    study_date: str = ""
    study_uid: str = ""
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


def code_of(*parts: object, length: int) -> str:
    digest = hashlib.sha256(ascii(parts).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:length]
