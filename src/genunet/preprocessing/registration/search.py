"""Rough poses from scratch: every shift at once, by FFT, for each of a set of turns.

What is compared is the direction of edges, without their sign, which all contrasts share.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Affine, Volume, Voxels
from genunet.preprocessing.registration.head import Head
from genunet.preprocessing.registration.images import blurred, nearest
from genunet.preprocessing.registration.poses import Vector, rigid, translation

CELLS, CELL_MM = 32, 6.0
TURN_STEP = np.radians(13)
MOST_TURN = np.radians(40)
CUBE = ((np.indices((CELLS,) * 3) - (CELLS - 1) / 2) * CELL_MM).astype(np.float32)


def rough_poses(fixed: Head, moving: Head) -> list[Affine]:
    """One for each turn, the likeliest first."""
    from scipy import fft

    first, second = (blurred(head.image, 1.3 * CELL_MM, 2.0) for head in (fixed, moving))
    target = fft.rfftn(_edges(first, translation(fixed.center)), axes=(1, 2, 3)).conj()
    peaks = []
    for turn in _turns():
        from_cube = rigid(turn, np.zeros(3), moving.center)
        spectrum = fft.rfftn(_edges(second, from_cube), axes=(1, 2, 3))
        matches = fft.irfftn((spectrum * target).sum(0))
        cell = np.array(np.unravel_index(matches.argmax(), matches.shape))
        shift = ((cell + CELLS // 2) % CELLS - CELLS // 2) * CELL_MM
        peaks.append((matches.max(), from_cube @ translation(shift - fixed.center)))
    return [pose for _, pose in sorted(peaks, key=lambda peak: -peak[0])]


def _turns() -> list[Vector]:
    """A face-centered lattice of rotation vectors, which leaves smaller gaps than a cubic one."""
    lattice = (np.array(p) for p in product(range(-4, 5), repeat=3) if sum(p) % 2 == 0)
    return [turn for p in lattice if np.linalg.norm(turn := p * TURN_STEP) <= MOST_TURN]


def _edges(image: Volume, from_cube: Affine) -> NDArray[np.float32]:
    """Five channels whose dot product is the squared cosine between two edges, less its mean."""
    slopes: Voxels = np.array(np.gradient(nearest(image, from_cube, CUBE)))
    power = (slopes**2).sum(0)
    known = np.isfinite(power)
    usual = np.sqrt(power[known]).mean() ** 2 if known.any() else 0
    x, y, z = np.where(known, slopes / np.sqrt(power + (usual or 1)), 0)
    return np.stack(
        [x * y, x * z, y * z, (x * x - y * y) / 2, (x * x + y * y - 2 * z * z) / 12**0.5]
    )
