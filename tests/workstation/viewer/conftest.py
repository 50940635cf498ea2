import gzip
from functools import cache
from io import BytesIO

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Grid, Volume
from genunet.sources.synthetic import draw_exam
from genunet.workstation.store import files

# Single bright voxels of the T1ce, in the healthy left half. No two share a slice.
LANDMARKS = np.array([[36 + 2 * n, 12 + n, 42 + n] for n in range(6)])


@cache
def oblique_exam():
    """Thick slices, tilted about every axis, stored back to front, top down and right to left."""
    steps = np.array([[0, 0, -2.6], [-2.2, 0, 0], [0, -4.5, 0]])
    affine, shape = np.eye(4), (84, 32, 62)
    affine[:3, :3] = Rotation.from_euler("xyz", [14, -9, 19], degrees=True).as_matrix() @ steps
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    volumes = {}
    for sequence, scan in draw_exam(spacing_mm=2.5).exam.volumes.items():
        voxels = resample(scan, Grid(shape, affine)).voxels.astype(np.int16)
        if sequence == Sequence.T1CE:
            voxels[tuple(LANDMARKS.T)] = 2 * voxels.max()
        volumes[sequence] = Volume(voxels, affine)
    return Exam("oblique", volumes)


@cache
def exam_of(*sequences):
    return Exam("partial", {s: oblique_exam().volumes[s] for s in sequences})


class Desk:
    """An exam as its viewer's script deals with it, with nibabel in the script's place."""

    def __init__(self, study, client):
        self.study, self.client, self.url = study, client, f"/exams/{study.id}"

    @staticmethod
    def read(content):
        return nib.Nifti1Image.from_bytes(gzip.decompress(content))

    def stored(self, number=None):
        number = number or self.study.newest_version().number
        return self.read(files.get(self.study, f"mask/{number}"))

    def shown(self, number=1):
        return np.asarray(
            self.read(self.client.get(f"{self.url}/masks/{number}").content).dataobj
        ).copy()

    def post(self, action, **fields):
        headers = {"accept": "application/json"}
        return self.client.post(f"{self.url}/masks/{action}", fields, headers=headers)

    def save(self, voxels, based_on=1, **fields):
        packed = BytesIO(gzip.compress(voxels.astype(np.uint8).tobytes(order="F"), 1))
        return self.post("save", voxels=packed, based_on=based_on, **fields)


@pytest.fixture
def new_desk(new_study, clinician):
    def make(*sequences, **fields):
        exam = exam_of(*sequences) if sequences else oblique_exam()
        return Desk(new_study(exam, **fields), clinician)

    return make


@pytest.fixture
def desk(new_desk):
    return new_desk()


@pytest.fixture
def landmarks():
    """Their places in the world."""
    return oblique_exam().reference.grid.to_world(LANDMARKS)
