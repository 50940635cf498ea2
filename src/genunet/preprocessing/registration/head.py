"""Roughly where a scan has its cranium, the part of a head that moves as one piece."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genunet.imaging.volume import Affine, Mask, Volume
from genunet.preprocessing.registration.images import blurred
from genunet.preprocessing.registration.poses import Points, Vector, carry
from genunet.preprocessing.registration.symmetry import find_reflection

CELL_MM = 4.0
TISSUE = 0.15  # of the bright voxels' level
CRANIUM_HEIGHT_MM = 140  # below it are jaw and neck
RIM_MM = 24  # the blur that wears away the scalp, or a stripped brain's edge


@dataclass(frozen=True, eq=False)
class Head:
    image: Volume
    cranium: Points  # (3, n): the centers of its cells

    @cached_property
    def center(self) -> Vector:
        return self.cranium.mean(1)

    @cached_property
    def reflection(self) -> Affine:
        return find_reflection(self.image, self.cranium)


def find_head(image: Volume) -> Head:
    # Magnitudes, since a z-scored brain lies on both sides of its background.
    magnitude = Volume(np.abs(np.nan_to_num(image.voxels)), image.affine)
    coarse = blurred(magnitude, 2 * CELL_MM, CELL_MM)
    filled = _filled(coarse.voxels >= TISSUE * np.quantile(coarse.voxels, 0.95))
    depth = blurred(Volume(filled.astype(np.float32), coarse.affine), RIM_MM, CELL_MM).voxels
    cells = carry(coarse.affine, np.argwhere(depth >= 0.85 * depth.max()).T.astype(float))
    top = np.quantile(cells[2], 0.995)
    return Head(image, cells[:, cells[2] > top - CRANIUM_HEIGHT_MM + RIM_MM + 0.1])


def _filled(tissue: Mask) -> Mask:
    """With all that has tissue on both sides along two axes, such as bone and dark fluid."""
    enclosed = np.zeros(tissue.shape, int)
    for axis in range(3):
        before = np.logical_or.accumulate(tissue, axis)
        after = np.flip(np.logical_or.accumulate(np.flip(tissue, axis), axis), axis)
        enclosed += before & after
    return enclosed >= 2
