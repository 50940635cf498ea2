"""Keeping an exam's scans, and getting them back as the library's objects."""

import json
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from typing import Any

import numpy as np
from django.db import transaction
from pydicom import Dataset, dcmread, dcmwrite

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.volume import Volume
from genunet.sources.dicom.attributes import silence_pydicom
from genunet.workstation.models import Mark, Patient, Study, User
from genunet.workstation.store import files

HEADERS = "headers.zip"  # of the DICOM series on which the masks lie
AFFINES = "affines.json"  # of the sources, which NIfTI would round
OWN_BRAIN_MASK = "source/brain_mask"
BRAIN = "brain"  # the pipeline's mask, on its working grid
UNCERTAINTY = "view/uncertainty"


def source_name(sequence: Sequence) -> str:
    """The scan as it was imported, on its own grid."""
    return f"source/{sequence}"


def view_name(sequence: Sequence) -> str:
    """The scan aligned on the masks' grid, in canonical axis order, as int16."""
    return f"view/{sequence}"


@dataclass(frozen=True)
class Packed:
    """An exam as files. Packing is slow, so it is done before any transaction begins."""

    contents: dict[str, bytes]
    sequences: list[Sequence]
    warnings: list[str]

    @transaction.atomic
    def store(
        self,
        patient: Patient,
        day: date,
        fingerprint: str,
        user: User | None,
        marks: Collection[str] = (),
        **fields: object,
    ) -> Study:
        """Whole or not at all, and queued for segmentation."""
        study = Study.objects.create(
            patient=patient,
            date=day,
            fingerprint=fingerprint,
            imported_by=user,
            sequence_names=[sequence.value for sequence in self.sequences],
            is_dicom=HEADERS in self.contents,
            import_warnings=self.warnings,
            **fields,
        )
        Mark.objects.bulk_create(Mark(study=study, digest=mark) for mark in sorted(marks))
        for name, content in self.contents.items():
            files.put(study, name, content)
        return study


def pack(exam: Exam, headers: Collection[Dataset] = ()) -> Packed:
    volumes = {source_name(sequence): volume for sequence, volume in exam.volumes.items()}
    if exam.brain_mask:
        volumes[OWN_BRAIN_MASK] = exam.brain_mask
    contents = {name: files.volume_bytes(volume) for name, volume in volumes.items()}
    contents[AFFINES] = json.dumps({n: v.affine.tolist() for n, v in volumes.items()}).encode()
    warnings = list(exam.warnings)
    if headers:
        try:
            contents[HEADERS] = _zipped(headers)
        except Exception:  # pydicom meets faulty values with errors of every kind
            warnings.append("its DICOM headers are faulty, so it cannot be exported as DICOM")
    return Packed(contents, [s for s in Sequence if s in exam.volumes], warnings)


def add_study(
    patient: Patient,
    exam: Exam,
    day: date,
    fingerprint: str,
    user: User | None,
    headers: Collection[Dataset] = (),
    **fields: Any,
) -> Study:
    return pack(exam, headers).store(patient, day, fingerprint, user, **fields)


def read_exam(study: Study) -> Exam:
    affines = json.loads(files.get(study, AFFINES))
    stored = {n: Volume(files.get_volume(study, n).voxels, np.array(a)) for n, a in affines.items()}
    volumes = {sequence: stored[source_name(sequence)] for sequence in study.sequences}
    mask = _as_mask(stored[OWN_BRAIN_MASK]) if OWN_BRAIN_MASK in stored else None
    return Exam(study.code, volumes, tuple(study.import_warnings), mask)


def read_brain(study: Study) -> Volume:
    return _as_mask(files.get_volume(study, BRAIN))


def read_headers(study: Study) -> list[Dataset]:
    silence_pydicom()
    with zipfile.ZipFile(BytesIO(files.get(study, HEADERS))) as archive:
        return [dcmread(BytesIO(archive.read(name)), force=True) for name in archive.namelist()]


def _as_mask(stored: Volume) -> Volume:
    return Volume(stored.voxels > 0, stored.affine)


def _zipped(headers: Collection[Dataset]) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, header in enumerate(headers):
            dcmwrite(encoded := BytesIO(), header)
            archive.writestr(f"{index}.dcm", encoded.getvalue())
    return buffer.getvalue()
