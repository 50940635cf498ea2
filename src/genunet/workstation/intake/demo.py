"""A synthetic patient whose tumor shrinks, and then comes back with a second lesion."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np
from django.db import IntegrityError
from scipy.spatial.transform import Rotation

from genunet.imaging.exam import Exam
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume
from genunet.sources.synthetic import NAME, Tumor, draw_exam
from genunet.sources.volume_files import SYNTHETIC_NOTICE
from genunet.workstation.models import Patient, Study
from genunet.workstation.store.studies import add_study

KEY = uuid.uuid5(uuid.NAMESPACE_OID, NAME)
DETAILS = {"name": "Synthetic, Demo", "hospital_id": "DEMO-1", "birth_date": date(1970, 1, 1)}
SPACING_MM = 1.25


@dataclass(frozen=True)
class Visit:
    day: date
    tumor_size: float
    turn_degrees: tuple[float, float, float] = (0, 0, 0)
    shift_mm: tuple[float, float, float] = (0, 0, 0)
    new_tumors: tuple[Tumor, ...] = ()


VISITS = (
    Visit(date(2025, 1, 13), 1),
    Visit(date(2025, 4, 14), 0.6, (4, -2, 5), (2, -3, 2)),
    Visit(date(2025, 7, 14), 0.85, (-3, 3, -4), (-3, 2, -2), (Tumor((-31, -36, 14), 0.6),)),
)


def add_demo_patient(spacing_mm: float = SPACING_MM) -> Patient:
    """Adds whatever of the patient is not there yet. The visits are queued like any others."""
    patient, _ = Patient.objects.get_or_create(id=KEY, defaults=DETAILS)
    for visit in VISITS:
        fingerprint = f"{NAME} {visit.day}"
        if not Study.objects.filter(fingerprint=fingerprint).exists():
            with suppress(IntegrityError):  # another workstation was quicker
                add_study(patient, _exam(visit, spacing_mm), visit.day, fingerprint, None)
    return patient


def _exam(visit: Visit, spacing_mm: float) -> Exam:
    drawn = draw_exam(
        spacing_mm=spacing_mm,
        tumor_size=visit.tumor_size,
        more_tumors=visit.new_tumors,
        deep_nuclei=False,  # drawn so plainly, they can pass for edema
    ).exam
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", visit.turn_degrees, degrees=True).as_matrix()
    pose[:3, 3] = visit.shift_mm
    moved = {s: resample(scan.moved(pose), scan.grid) for s, scan in drawn.volumes.items()}
    volumes = {s: Volume(scan.voxels.astype(np.int16), scan.affine) for s, scan in moved.items()}
    return Exam(NAME, volumes, (SYNTHETIC_NOTICE,))
