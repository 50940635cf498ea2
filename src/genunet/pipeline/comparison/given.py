"""The visits that a user names: finding each one's exam, its date and its mask."""

import datetime
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from genunet.errors import InputError, UsageError
from genunet.evaluation.mask_files import MaskFile, find_masks
from genunet.sources.dates import date_readings, parse_date
from genunet.sources.exam_files import ExamFiles
from genunet.sources.identity import Identity
from genunet.sources.layouts import find_exams

MOST_VISITS = 100


@dataclass(frozen=True)
class VisitFiles:
    exam: str | Path  # a folder or a zip
    date: str | datetime.date | None = None  # by default, the DICOM study's
    mask: str | Path | None = None  # a file, or a folder of `segment`'s; by default the model's
    confirmed: bool = False  # whether a clinician has checked that mask


@dataclass(frozen=True)
class Given:
    files: ExamFiles
    day: datetime.date
    mask: MaskFile | None
    confirmed: bool

    @property
    def header_day(self) -> datetime.date | None:
        return _header_day(self.files)


def find_visits(visits: Iterable[VisitFiles | str | Path]) -> list[Given]:
    """In the order of their dates. Only names and headers are read."""
    named = [v if isinstance(v, VisitFiles) else VisitFiles(v) for v in visits]
    found = [given for place, visit in enumerate(named, 1) for given in _found(visit, place)]
    if not 2 <= len(found) <= MOST_VISITS:
        raise UsageError(f"a comparison takes 2 to {MOST_VISITS} visits, not {len(found)}")
    found.sort(key=lambda given: given.day)
    for one, other in combinations(found, 2):
        if not _may_be_one_patient(one.files.identity, other.files.identity):
            raise InputError(
                f"the exams of {one.day} and {other.day} are of different patients: "
                "their DICOM headers differ in ID, name or birth date"
            )
    _check_dates(found)
    return found


def day_of(given: str | datetime.date) -> datetime.date:
    try:
        return parse_date(given if isinstance(given, str) else f"{given:%Y-%m-%d}")
    except InputError as error:
        raise UsageError(str(error)) from error


def _found(visit: VisitFiles, place: int) -> list[Given]:
    """A path with neither date nor mask may hold several visits, as a patient's export does."""
    exams = find_exams([Path(visit.exam)])
    if not exams or (len(exams) > 1 and (visit.date or visit.mask)):
        raise UsageError(f"the path of visit {place} holds {len(exams)} exams, where one is needed")
    if visit.confirmed and not visit.mask:
        raise UsageError(f"visit {place} has no mask, so it has no outline that is confirmed")
    mask, found = _mask_at(Path(visit.mask)) if visit.mask else None, []
    for exam in exams:
        try:
            exam.check()
        except InputError as error:
            raise InputError(f"visit {place}: {error}") from error
        if not (day := day_of(visit.date) if visit.date else _header_day(exam)):
            raise UsageError(f"visit {place} has no DICOM date; give each visit's with --date")
        found.append(Given(exam, day, mask, visit.confirmed))
    return found


def _mask_at(path: Path) -> MaskFile:
    masks = find_masks(path, path)
    if len(masks) > 1:
        raise UsageError(f"{path} holds {len(masks)} masks; name the one file")
    return masks[0]


def _header_day(exam: ExamFiles) -> datetime.date | None:
    readings = date_readings(exam.identity.study_date) if exam.identity else []
    return readings[0] if len(readings) == 1 else None


def _check_dates(found: list[Given]) -> None:
    day, count = Counter(given.day for given in found).most_common(1)[0]
    if count > 1:
        raise UsageError(
            f"{count} visits are dated {day}; correct a date, or give only one of them"
        )
    for one, other in combinations(found, 2):
        if one.header_day and other.header_day and one.header_day > other.header_day:
            raise UsageError(
                f"by their DICOM dates, the visit given as {one.day} came after the one given as "
                f"{other.day}; are the dates in the order of the paths?"
            )


def _may_be_one_patient(one: Identity | None, other: Identity | None) -> bool:
    """A blank says nothing, and one spelling of a name may have a middle name more."""
    if not (one and other):
        return True
    ids, names, births = zip(one.patient, other.patient, strict=True)
    shorter, longer = sorted((set(name.split()) for name in names), key=len)
    agree = (len({text.casefold() for text in pair} - {""}) < 2 for pair in (ids, births))
    return all(agree) and shorter <= longer
