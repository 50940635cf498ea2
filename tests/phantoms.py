"""Synthetic exams as files."""

from functools import cache

import nibabel as nib
import numpy as np

from genunet.imaging.labels import BRATS_2021
from genunet.sources.synthetic import draw_exam

phantom = cache(draw_exam)

# A network and patches small enough for a step to take milliseconds.
TINY = {
    "network": {"widths": [8, 8, 8, 8, 8], "inner_widths": [4, 4, 4], "branch_width": 8},
    "data": {"spacing_mm": 4, "patch": 32},
}


def save(path, voxels, affine):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nib.Nifti1Image(np.asarray(voxels), affine)
    image.set_qform(affine, code=1)
    nib.save(image, path)
    return path


def write_case(folder, seed=0, spacing_mm=2.0, suffix=".nii", **drawing):
    """A labelled case in the BraTS 2021 layout; gives its folder."""
    drawn = phantom(seed, spacing_mm=spacing_mm, **drawing)
    for sequence, volume in drawn.exam.volumes.items():
        save(folder / f"{folder.name}_{sequence}{suffix}", volume.voxels, volume.affine)
    labels = BRATS_2021.encode(drawn.truth.voxels)
    save(folder / f"{folder.name}_seg{suffix}", labels, drawn.truth.affine)
    return folder
