"""Outlines that a clinician has corrected or confirmed, as a folder that `genunet train` takes."""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import RawIOBase
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from genunet.files import csv_bytes
from genunet.imaging.exam import Sequence
from genunet.sources import dataset_json
from genunet.sources.volume_files import SYNTHETIC_NOTICE
from genunet.workstation.models import MaskVersion
from genunet.workstation.store import files, studies

FOLDER = "training-cases"
TABLE_VERSION = 1
LEAST_SHARE_IN_BRAIN = 0.91  # training asks for 0.9, judged on its own grid
LABELS = {"background": 0, "necrotic or non-enhancing core": 1, "edema": 2, "enhancing tumor": 3}


@dataclass(frozen=True)
class Case:
    version: MaskVersion  # its exam's newest
    obstacle: str  # why it is left out, if it is

    @property
    def name(self) -> str:
        """Training knows visits of one patient by this form."""
        study = self.version.study
        return f"sub-{study.patient_id.hex[:12]}_ses-{study.id.hex[:12]}"

    @property
    def outline(self) -> str:
        return "corrected" if self.version.is_corrected else "model-labelled, only confirmed"

    @property
    def is_synthetic(self) -> bool:
        return SYNTHETIC_NOTICE in self.version.study.import_warnings


def find_cases() -> list[Case]:
    checked = _newest_versions().filter(Q(is_corrected=True) | Q(confirmed_at__isnull=False))
    versions = checked.select_related("study").defer("lesions").order_by("-created")
    cases = [Case(version, _obstacle(version)) for version in versions]
    if all(case.is_synthetic for case in cases if not case.obstacle):
        return cases
    drawn = "it is synthetic, and would mislead a model of real exams"
    return [replace(case, obstacle=drawn) if case.is_synthetic else case for case in cases]


def _newest_versions() -> QuerySet[MaskVersion]:
    numbers = MaskVersion.objects.filter(study=OuterRef("study")).order_by("-number")
    return MaskVersion.objects.filter(number=Subquery(numbers.values("number")[:1]))


def _obstacle(version: MaskVersion) -> str:
    study = version.study
    if missing := [sequence.display for sequence in Sequence if sequence not in study.sequences]:
        return f"it has no {' or '.join(missing)}, and training needs all four sequences"
    if version.share_in_brain < LEAST_SHARE_IN_BRAIN:
        return (
            f"{1 - version.share_in_brain:.0%} of its tumor lies outside the brain that was found"
        )
    if study.trust_names:
        return "its scans' contrast contradicts their names, which training refuses"
    return ""


class _Spout(RawIOBase):
    """Collects what is written until it is drawn off. It cannot seek, so a zip is a stream."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, content: Any) -> int:
        self.parts.append(bytes(content))
        return len(content)

    def drawn_off(self) -> list[bytes]:
        parts, self.parts = self.parts, []
        return parts


def zipped(cases: list[Case]) -> Iterator[bytes]:
    """One file is in memory at a time."""
    spout = _Spout()
    # The scans are packed already, but some tools cannot read a stream of stored entries.
    with zipfile.ZipFile(spout, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for name, content in _contents(cases):
            archive.writestr(f"{FOLDER}/{name}", content)
            yield from spout.drawn_off()
    yield from spout.drawn_off()


def _contents(cases: list[Case]) -> Iterator[tuple[str, bytes]]:
    rows = [_row(case) for case in cases]
    yield "cases.csv", csv_bytes(list(rows[0]), rows)
    yield dataset_json.FILE_NAME, json.dumps({"labels": LABELS}, indent=2).encode()
    for case in (case for case in cases if not case.obstacle):
        study = case.version.study
        names = {sequence.value: studies.source_name(sequence) for sequence in Sequence}
        names["seg"] = case.version.file_name
        if study.files.filter(name=studies.OWN_BRAIN_MASK).exists():
            names["brainmask"] = studies.OWN_BRAIN_MASK
        for ending, stored in names.items():
            yield f"{case.name}/{case.name}_{ending}.nii.gz", files.get(study, stored)


def _row(case: Case) -> dict[str, Any]:
    return {
        "case": case.name,
        "outline": case.outline,
        "confirmed": "yes" if case.version.confirmed_at else "no",
        "mask_version": case.version.number,
        "left_out_because": case.obstacle,
        "table_version": TABLE_VERSION,
    }
