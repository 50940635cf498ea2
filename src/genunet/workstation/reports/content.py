"""All that a report shows, as plain data. Pages, the PDF and the SR are made from it alone."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from django.db import transaction
from django.utils import timezone

from genunet.errors import LaterFormatError
from genunet.imaging.labels import tissues_for
from genunet.results.preview import COLORS, TISSUE_NAMES
from genunet.results.result import INTENDED_USE
from genunet.workstation.followup.summary import lines_for_report
from genunet.workstation.models import MaskVersion, Patient, Report
from genunet.workstation.reports import drafts, wording
from genunet.workstation.reports.key_images import KeyImage, key_images
from genunet.workstation.store import files
from genunet.workstation.templatetags.formats import day, moment

FORMAT_VERSION = 1
Content: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Document:
    """A report or an addendum, signed or not."""

    content: Content
    images: tuple[KeyImage, ...]


class Draft:
    """A draft beside the exam's newest outline, and what is signed already."""

    def __init__(self, report: Report, version: MaskVersion) -> None:
        self.report, self.version = report, version
        self.earlier = [signed.content for signed in drafts.signed_reports(report.study)]
        self.signed_version = self.earlier[-1]["version"] if self.earlier else None
        self.has_new_outline = version.number != self.signed_version
        self.comparison = lines_for_report(version)
        self.comparison_once_signed = _once_confirmed(version, self.comparison)
        filing = (str(report.study.patient_id), day(report.study.date))
        self.basis = (version.number, drafts.digest([self.comparison_once_signed, filing]))

    def sections(self) -> list[dict[str, Any]]:
        found = []
        for key, title in drafts.titles(self.report).items():
            edit, prefill = self.report.edits.get(key), self._prefill(key)
            found.append(
                {
                    "key": key,
                    "title": title,
                    "text": edit["text"] if edit else prefill,
                    "prefill": prefill,
                    "revision": drafts.revision(self.report, key),
                    "stale": self._staleness(edit) if edit and key != "clinical" else "",
                }
            )
        return found

    def obstacles(self) -> list[str]:
        """Why it cannot be signed yet."""
        sections = self.sections()
        needed = (s for s in sections if s["key"] not in ("clinical", "technique"))
        return [
            *(f"{s['title']}: {s['stale']}" for s in sections if s["stale"]),
            *(f"{s['title']}: nothing is written." for s in needed if not s["text"].strip()),
        ]

    def offered_images(self) -> tuple[KeyImage, ...]:
        return key_images(self.report.study, self.version.number) if self.has_new_outline else ()

    def document(self, to_sign: bool = True) -> Document:
        """An addendum repeats neither an outline nor a comparison that is signed already."""
        study = self.report.study
        images = tuple(i for i in self.offered_images() if i.name not in self.report.left_out)
        comparison = self.comparison_once_signed if to_sign else self.comparison
        told: list[str] = next(
            (c["comparison"] for c in reversed(self.earlier) if c["comparison"]), []
        )
        content = {
            "format_version": FORMAT_VERSION,
            "title": self.report.title,
            "patient": patient_details(study.patient),
            "exam": {"date": day(study.date), "code": study.code},
            "sections": [
                {"key": s["key"], "title": s["title"], "text": s["text"].strip()}
                for s in self.sections()
                if s["text"].strip()
            ],
            "version": self.version.number,
            "correctors": correctors(self.version),
            "outline": self.outline() if self.has_new_outline else None,
            "comparison": comparison if self.has_new_outline or comparison != told else [],
            "images": [{"name": image.name, "caption": image.caption} for image in images],
            "intended_use": INTENDED_USE,
            "signature": None,
        }
        return Document(content, images)

    def outline(self) -> dict[str, Any]:
        study, version = self.report.study, self.version
        possible = tissues_for(study.regions)
        return wording.tables(version) | {
            "history": _history(version),
            "warnings": [warning[:1].upper() + warning[1:] for warning in study.warnings],
            "legend": [
                {"name": TISSUE_NAMES[tissue], "color": f"#{bytes(color).hex()}"}
                for tissue, color in COLORS.items()
                if tissue in possible
            ],
        }

    def _prefill(self, section: str) -> str:
        if section == "addendum" and self.signed_version and self.has_new_outline:
            return wording.revision(self.version, self.signed_version)
        writers = {
            "technique": wording.technique,
            "findings": wording.findings,
            "impression": wording.impression,
        }
        return writers[section](self.version) if section in writers else ""

    def _staleness(self, edit: dict[str, Any]) -> str:
        number, comparison = edit["basis"]
        if number != self.version.number:
            return (
                f"written for outline version {number}, and the outline is now at version "
                f"{self.version.number}. Check its numbers."
            )
        if comparison != self.basis[1]:
            return (
                "written before the comparison, or the exam's patient or date, changed. Check it."
            )
        return ""


def frozen(report: Report) -> Document:
    if report.content["format_version"] > FORMAT_VERSION:
        raise LaterFormatError("this report was signed with a later genunet; upgrade to read it")
    images = (
        KeyImage(**image, jpeg=files.get(report.study, report.file_name(f"{image['name']}.jpg")))
        for image in report.content["images"]
    )
    return Document(report.content, tuple(images))


def patient_details(patient: Patient) -> dict[str, str]:
    return {
        "name": patient.name,
        "id": patient.hospital_id,
        "born": day(patient.birth_date),
        "sex": patient.sex,
    }


def correctors(version: MaskVersion) -> list[str]:
    """Each who saved a version up to this one, in the order of their last saves."""
    if not version.is_corrected:
        return []
    saved = version.study.versions.filter(number__lte=version.number, author__isnull=False)
    names = [
        str(v.author) for v in saved.select_related("author").defer("lesions").order_by("-number")
    ]
    return list(dict.fromkeys(names))[::-1]


def zoned(time: datetime) -> str:
    """A report travels, so its times name their zone."""
    return f"{moment(time)} UTC{time.astimezone():%z}"


def isolated(name: object) -> str:
    """Keeps a name that runs right to left from reordering the words around it."""
    return f"\N{FIRST STRONG ISOLATE}{name}\N{POP DIRECTIONAL ISOLATE}"


def _once_confirmed(version: MaskVersion, comparison: list[str]) -> list[str]:
    """Signing confirms the outline, which can earn it a category. The signer must read that."""
    if version.confirmed_at or not comparison:
        return comparison
    with transaction.atomic():
        MaskVersion.objects.filter(id=version.id).update(confirmed_at=timezone.now())
        comparison = lines_for_report(version)
        transaction.set_rollback(True)
    return comparison


def _history(version: MaskVersion) -> list[str]:
    provenance = version.study.provenance
    model = f"genunet {provenance['genunet_version']}, model {provenance['model']['sha256'][:12]}"
    lines = [f"Outlined automatically by {model}."]
    if names := correctors(version):
        people = ", ".join(map(isolated, names))
        lines.append(f"Corrected by {people}, last on {zoned(version.created)}.")
    if version.confirmed_at:
        lines.append(
            f"Confirmed by {isolated(version.confirmed_by)} on {zoned(version.confirmed_at)}."
        )
    return lines
