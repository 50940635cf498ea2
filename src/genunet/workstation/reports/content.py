"""All that a report shows, as plain data. Pages, the PDF and the SR are made from it alone."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from genunet.imaging.labels import tissues_for
from genunet.results.comparison.sentences import Account
from genunet.results.preview import COLORS, TISSUE_NAMES
from genunet.results.result import INTENDED_USE
from genunet.workstation.followup.history import history_of
from genunet.workstation.followup.outdated import grounds
from genunet.workstation.followup.summary import account_for_report
from genunet.workstation.models import MaskVersion, Patient, Report
from genunet.workstation.reports import drafts, wording
from genunet.workstation.reports.documents import FORMAT_VERSION, Document
from genunet.workstation.reports.key_images import KeyImage, key_images
from genunet.workstation.templatetags.formats import day, moment

COMPARISON = "comparison"  # its name among what a draft leaves out


class Draft:
    """A draft beside the exam's newest outline, and what is signed already."""

    def __init__(self, report: Report, version: MaskVersion) -> None:
        self.report, self.version = report, version
        self.earlier = [signed.content for signed in drafts.signed_reports(report.study)]
        self.signed_version = self.earlier[-1]["version"] if self.earlier else None
        self.has_new_outline = version.number != self.signed_version
        # Read first, so that a change in between is flagged rather than missed.
        self.grounds = grounds(history_of(report.study.patient), report.study)
        self.comparison = account_for_report(version)
        self.comparison_once_signed = _once_confirmed(version, self.comparison)
        filing = (str(report.study.patient_id), day(report.study.date))
        self.basis = (version.number, drafts.digest([as_data(self.comparison_once_signed), filing]))

    def sections(self, to_sign: bool = False) -> list[dict[str, Any]]:
        found, comparison = [], self.comparison_once_signed if to_sign else self.comparison
        for key, title in drafts.titles(self.report).items():
            edit, prefill = self.report.edits.get(key), self._prefill(key, comparison)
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
        sections = self.sections(to_sign=True)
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
        is_news = self.has_new_outline or self._has_changed(comparison)
        is_printed = is_news and COMPARISON not in self.report.left_out
        content = {
            "format_version": FORMAT_VERSION,
            "title": self.report.title,
            "patient": patient_details(study.patient),
            "exam": {"date": day(study.date), "code": study.code},
            "contradictions": study.contradictions,
            "sections": [
                {"key": s["key"], "title": s["title"], "text": s["text"].strip()}
                for s in self.sections(to_sign)
                if s["text"].strip()
            ],
            "version": self.version.number,
            "correctors": correctors(self.version),
            "outline": self.outline() if self.has_new_outline else None,
            "comparison": as_data(comparison) if is_printed else None,
            "compared": as_data(comparison),  # printed or not, the text may rest on it
            "grounds": self.grounds,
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

    def _has_changed(self, comparison: Account | None) -> bool:
        return bool(self.earlier) and as_data(comparison) != self.earlier[-1]["compared"]

    def _prefill(self, section: str, comparison: Account | None) -> str:
        version, result = self.version, wording.main_result(comparison)
        if section == "impression":
            return "\n".join([*result, wording.impression(version)])
        if section == "addendum" and self.signed_version and self.has_new_outline:
            return "\n".join([wording.revision(version, self.signed_version), *result])
        if section == "addendum" and self._has_changed(comparison):
            return "\n".join(wording.new_comparison(comparison))
        writers = {"technique": wording.technique, "findings": wording.findings}
        return writers[section](version) if section in writers else ""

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


def as_data(comparison: Account | None) -> dict[str, Any] | None:
    return asdict(comparison) if comparison else None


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


def _once_confirmed(version: MaskVersion, comparison: Account | None) -> Account | None:
    """Signing confirms the outline, which can earn it a category. The signer must read that."""
    if version.confirmed_at or not comparison:
        return comparison
    with transaction.atomic():
        MaskVersion.objects.filter(id=version.id).update(confirmed_at=timezone.now())
        comparison = account_for_report(version)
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
