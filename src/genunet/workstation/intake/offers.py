"""The exams that an upload holds, as the library's search finds them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from genunet.sources.dates import date_readings
from genunet.sources.findings import Finding
from genunet.sources.identity import Identity, code_of
from genunet.sources.layouts import survey
from genunet.workstation.intake import marks
from genunet.workstation.intake.images import Image
from genunet.workstation.intake.staging import FILES, Upload
from genunet.workstation.intake.wording import reworded
from genunet.workstation.models import Patient
from genunet.workstation.patients import characters, names
from genunet.workstation.patients.forms import NAME_LENGTH, SEXES

REMEMBERED_UPLOADS = 8
MOST_OTHERS = 60
UNNAMED = "Anonymous"


@dataclass(frozen=True)
class Offer:
    finding: Finding
    images: list[Image]
    notes: list[str]

    @property
    def key(self) -> str:
        return min(image.key for image in self.images)

    @property
    def identity(self) -> Identity | None:
        return self.finding.exam.identity

    @property
    def mark(self) -> str:
        return marks.of_study(self.identity) if self.identity else ""

    @property
    def title(self) -> str:
        name = self.finding.exam.name
        return self.patient.name if self.patient else "Volume files" if name == FILES else name

    @property
    def patient(self) -> Patient | None:
        """As the DICOM headers give them; not saved."""
        if not (who := self.identity):
            return None
        return Patient(
            name=names.shown_name(who.patient_name)[:NAME_LENGTH] or UNNAMED,
            hospital_id=characters.visible(who.patient_id)[:NAME_LENGTH],
            birth_date=next(iter(date_readings(who.birth_date)), None),
            sex=who.sex if who.sex in SEXES else "",
        )

    @property
    def day(self) -> str:
        written = self.identity.study_date if self.identity else ""
        return str(next(iter(date_readings(written)), written))


@dataclass(frozen=True)
class Contents:
    offers: list[Offer]
    strays: list[Image]  # volume files that are in no exam
    passed_over: list[str]

    def others(self, offer: Offer) -> list[Image]:
        """What could join the exam: the same visit's other studies, or any other volume file."""
        visit = _visit(offer.identity)
        beside = (o for o in self.offers if o is not offer and _visit(o.identity) == visit)
        images = [*([] if visit else self.strays), *(image for o in beside for image in o.images)]
        images.sort(key=lambda image: image.exam.folder != offer.finding.exam.folder)
        return images[:MOST_OTHERS]


_remembered: dict[Path, Contents] = {}


def contents_of(upload: Upload) -> Contents:
    """The search reads every header, so its result is kept. Another gives the same keys."""
    if not (contents := _remembered.get(upload.files)):
        contents = _remembered[upload.files] = _searched(upload.files)
        for folder in list(_remembered)[:-REMEMBERED_UPLOADS]:
            _remembered.pop(folder, None)
    return contents


def discard(upload: Upload) -> None:
    _remembered.pop(upload.files, None)
    upload.remove()


def _searched(root: Path) -> Contents:
    root, offers, strays, passed_over = root.absolute(), [], [], []

    def told(text: str) -> str:
        return reworded(text).replace(f"{root}{os.sep}", "")

    for finding in survey([root]):
        exam = finding.exam
        images = [
            Image(
                code_of(told(c.source.address), getattr(c.source, "channel", 0), length=12), c, exam
            )
            for c in finding.candidates
        ]
        if images and not exam.identity and all(image.candidate.fault for image in images):
            passed_over += [told(f"{i.found.source.label}: {i.candidate.fault}") for i in images]
        elif finding.is_exam and any(not c.fault for c in finding.candidates):
            notes = [told(note) for note in (exam.problem, *exam.warnings) if note]
            offers.append(Offer(finding, images, notes))
        elif images and not exam.identity:
            strays += images
        else:
            passed_over.append(told(exam.problem or "a study has no MR series"))
    if strays and all(offer.identity for offer in offers):  # their names say nothing
        loose = Finding(replace(strays[0].exam, name=FILES, warnings=()))
        offers.append(Offer(loose, strays[:MOST_OTHERS], []))
        strays = strays[MOST_OTHERS:]
    if strays:
        passed_over.append(f"volume files that are in no exam: {len(strays)}")
    offers.sort(key=lambda offer: (offer.title, offer.day))
    return Contents(offers, strays, list(dict.fromkeys(passed_over)))


def _visit(who: Identity | None) -> tuple[str, ...]:
    return (*who.patient[:2], who.study_date) if who else ()
