"""Reading a source's attributes tolerantly, into values that are valid to write.

No value is ever put in a message: pydicom's own errors quote them, so none is passed on.
"""

import re
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import generate_uid
from pydicom.valuerep import format_number_as_ds

from genunet.sources.dicom.attributes import Frame

UTF_8 = "ISO_IR 192"
_REQUIRED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)
_TEXT_LIMITS = {
    "PatientID": 64,
    "StudyID": 16,
    "AccessionNumber": 16,
    "IssuerOfPatientID": 64,
    "StudyDescription": 64,
}
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription")
_TIME = r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?"


def item(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def nobody() -> Dataset:
    """Stands in for the patient and study, since highdicom quotes names in its warnings."""
    return item(**dict.fromkeys(_REQUIRED))


def person_name(name: str) -> str:
    """A name as typed, in one component: which of its words is the family's is not known."""
    words = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\\^=]", " ", name).split())
    return words.encode()[:63].decode(errors="ignore") + "^"


def value_of(dataset: Dataset | Frame, keyword: str) -> Any:
    """None where the attribute is missing or cannot be parsed."""
    try:
        return dataset.get(keyword)
    except Exception:  # pydicom parses on first use, and raises many kinds
        return None


def text_of(dataset: Dataset, keyword: str) -> str:
    """One line, even where a backslash has split it into several values."""
    value = value_of(dataset, keyword)
    parts = value if isinstance(value, MultiValue) else [value]
    text = " ".join(str(part) for part in parts if part is not None)
    return re.sub(r"[\x00-\x1f\x7f-\x9f\\]", " ", text).strip()


def numbers_of(dataset: Dataset | Frame, keyword: str, count: int) -> NDArray[np.float64] | None:
    try:
        numbers = np.array(value_of(dataset, keyword), float)
    except (TypeError, ValueError):
        return None
    return numbers if numbers.shape == (count,) and np.isfinite(numbers).all() else None


def uid_of(dataset: Dataset, keyword: str, seed: str) -> str:
    """The source's UID, or where it has none to speak of, one that the same seed gives again.

    A leading zero in a component is against the standard, but stays: the link needs it.
    """
    text = text_of(dataset, keyword)
    if len(text) <= 64 and re.fullmatch(r"\d+(\.\d+)+", text, re.ASCII):
        return text
    return generate_uid(entropy_srcs=[keyword, text or seed])


def decimals(numbers: NDArray[np.float64]) -> list[str]:
    """Decimal strings of at most 16 characters."""
    return [format_number_as_ds(number) for number in numbers.tolist()]


def patient_and_study(source: Dataset) -> Dataset:
    """Whose the scan is. What is invalid is left empty, since a cut ID may be someone else's."""
    found = Dataset()
    for keyword, limit in _TEXT_LIMITS.items():
        text = text_of(source, keyword)
        text = text if len(text) <= limit else ""
        if text or keyword not in _OPTIONAL:
            setattr(found, keyword, text)
    for keyword in ("PatientName", "ReferringPhysicianName"):
        groups = text_of(source, keyword).split("=")[:3]
        setattr(found, keyword, "=".join("^".join(g.split("^")[:5])[:64] for g in groups))
    for keyword in ("PatientBirthDate", "StudyDate"):
        setattr(found, keyword, _date(text_of(source, keyword)))
    time = text_of(source, "StudyTime").replace(":", "")
    found.StudyTime = time if re.fullmatch(_TIME, time, re.ASCII) else ""
    sex = text_of(source, "PatientSex").upper()
    found.PatientSex = sex if sex in ("M", "F", "O") else ""
    if not all(str(element.value).isascii() for element in found):
        found.SpecificCharacterSet = UTF_8
    return found


def _date(text: str) -> str:
    try:
        return date.fromisoformat(text.replace(".", "")).isoformat().replace("-", "")
    except ValueError:
        return ""
