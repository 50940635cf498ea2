"""Keeping an exam's scans, and getting them back as the library's objects."""

import zipfile
from collections.abc import Collection
from datetime import date
from io import BytesIO

from django.db import transaction
from pydicom import Dataset, dcmread, dcmwrite

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.volume import Volume
from genunet.workstation.models import Patient, Study, User
from genunet.workstation.store import files

HEADERS = "headers.zip"  # of the DICOM series on which the masks lie
OWN_BRAIN_MASK = "source/brain_mask"
BRAIN = "brain"  # the pipeline's mask, on its working grid
UNCERTAINTY = "view/uncertainty"


def source_name(sequence: Sequence) -> str:
    """The scan as it was imported, on its own grid."""
    return f"source/{sequence}"


def view_name(sequence: Sequence) -> str:
    """The scan aligned on the masks' grid, in canonical axis order, as int16."""
    return f"view/{sequence}"


def add_study(
    patient: Patient,
    exam: Exam,
    day: date,
    fingerprint: str,
    user: User | None,
    headers: Collection[Dataset] = (),
    **fields: object,
) -> Study:
    """Store the exam whole or not at all, queued for segmentation."""
    contents = {source_name(s): files.volume_bytes(v) for s, v in exam.volumes.items()}
    if exam.brain_mask:
        contents[OWN_BRAIN_MASK] = files.volume_bytes(exam.brain_mask)
    if headers:
        contents[HEADERS] = _zipped(headers)
    with transaction.atomic():
        study = Study.objects.create(
            patient=patient,
            date=day,
            fingerprint=fingerprint,
            imported_by=user,
            sequence_names=[s.value for s in Sequence if s in exam.volumes],
            is_dicom=bool(headers),
            import_warnings=list(exam.warnings),
            **fields,
        )
        for name, content in contents.items():
            files.put(study, name, content)
    return study


def read_exam(study: Study) -> Exam:
    volumes = {s: files.get_volume(study, source_name(s)) for s in study.sequences}
    has_mask = study.files.filter(name=OWN_BRAIN_MASK).exists()
    mask = _mask(study, OWN_BRAIN_MASK) if has_mask else None
    return Exam(study.code, volumes, tuple(study.import_warnings), mask)


def read_brain(study: Study) -> Volume:
    return _mask(study, BRAIN)


def read_headers(study: Study) -> list[Dataset]:
    with zipfile.ZipFile(BytesIO(files.get(study, HEADERS))) as archive:
        return [dcmread(BytesIO(archive.read(name)), force=True) for name in archive.namelist()]


def _mask(study: Study, name: str) -> Volume:
    stored = files.get_volume(study, name)
    return Volume(stored.voxels > 0, stored.affine)


def _zipped(headers: Collection[Dataset]) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, header in enumerate(headers):
            dcmwrite(encoded := BytesIO(), header)
            archive.writestr(f"{index}.dcm", encoded.getvalue())
    return buffer.getvalue()
