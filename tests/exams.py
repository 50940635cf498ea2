"""Real exams, changed in memory as files differ in the wild."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
from nibabel import orientations
from phantoms import save

from genunet.evaluation.overlap import dice
from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume

AXIS_ORDERS = [
    np.column_stack([axes, ways])
    for axes in permutations(range(3))
    for ways in product((1, -1), repeat=3)
]


def reordered(volume, order):
    """By nibabel alone, and stored anew."""
    voxels = np.asfortranarray(orientations.apply_orientation(volume.voxels, order))
    return Volume(voxels, volume.affine @ orientations.inv_ornt_aff(order, volume.voxels.shape))


def changed(exam, change):
    return replace(exam, volumes={s: change(volume) for s, volume in exam.volumes.items()})


def write_exam(folder, exam):
    for sequence, volume in exam.volumes.items():
        save(folder / f"{sequence}.nii", volume.voxels, volume.affine)
    return folder


def dices(found, wanted):
    found = found.oriented_like(wanted.affine)
    assert found.grid.matches(wanted.grid)
    return [dice(region.mask(found.voxels), region.mask(wanted.voxels)) for region in Region]
