"""How alike two images are: their squared correlation within small patches.

Each patch has its own gain, offset and sign, so that any two contrasts compare, however shaded.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Affine, Volume
from genunet.preprocessing.registration.images import interpolate, nearest
from genunet.preprocessing.registration.poses import Points, Vector, translation

Values = NDArray[np.float32]  # (point, patch)

# A cube's center, corners and the middles of its faces.
STENCIL = np.array([p for p in product((-1, 0, 1), repeat=3) if sum(p) % 2 or not any(p)]).T
FLATNESS = 0.1  # a patch with less than this share of the usual variance counts for little
ARM_MM = 50.0  # turns are measured by how far they move a point this far from the center


@dataclass(frozen=True, eq=False)
class Patches:
    """Small clusters of points in the fixed image."""

    center: Vector
    arms: Points  # (3, point, patch), from the center
    values: Values
    radius_mm: float

    def likeness(self, moving: Volume, pose: Affine) -> tuple[float, Vector]:
        """The mean over the patches, and its gradient by a further turn (3) and shift (3)."""
        values, slopes = interpolate(moving, pose @ translation(self.center), self.arms)
        each, weights, pulls = _correlate(self.values, values)
        slopes *= pulls
        slopes[np.isnan(slopes)] = 0
        forces = slopes.reshape(3, -1)
        moments = self.arms.reshape(3, -1) @ forces.T
        torque = (moments - moments.T)[[1, 2, 0], [2, 0, 1]]
        total = max(float(weights.sum()), 1.0)
        gradient = np.concatenate([torque / ARM_MM, forces.sum(1)], dtype=float)
        return float(each @ weights) / total, gradient / total

    def each_likeness(self, moving: Volume, pose: Affine) -> tuple[Values, Values]:
        """Patch by patch, with the weight that each deserves."""
        values = nearest(moving, pose @ translation(self.center), self.arms)
        return _correlate(self.values, values)[:2]


def draw_patches(fixed: Volume, places: Points, count: int, radius_mm: float) -> Patches:
    """At random near the places. Off the voxels' centers, or those would attract the optimum."""
    rng = np.random.default_rng(0)
    center = places.mean(1)
    chosen = places[:, np.sort(rng.integers(places.shape[1], size=count))]
    middles = chosen - center[:, None] + rng.uniform(-2, 2, chosen.shape)
    arms = (middles[:, None] + radius_mm * STENCIL[..., None]).astype(np.float32, order="C")
    values, _ = interpolate(fixed, translation(center), arms)
    return Patches(center, arms, values, radius_mm)


def _correlate(fixed: Values, moving: Values) -> tuple[Values, Values, Values]:
    """Each patch's likeness and weight, and how their product changes with each moving value."""
    known = np.isfinite(fixed + moving)
    counts = known.sum(0, dtype=np.float32)
    # A few points correlate by chance.
    weights = np.maximum(2 * counts / len(known) - 1, 0) ** 2
    fixed, fixed_power = _centered(fixed, known, counts, weights)
    moving, moving_power = _centered(moving, known, counts, weights)
    shared = np.einsum("ij,ij->j", fixed, moving)
    gain = shared / moving_power
    pulls = (fixed - gain * moving) * (2 * weights * gain / fixed_power)
    return gain * shared / fixed_power, weights, pulls


def _centered(
    values: Values, known: NDArray[np.bool_], counts: Values, weights: Values
) -> tuple[Values, Values]:
    values = np.where(known, values, 0)
    values -= values.sum(0) / np.maximum(counts, 1)
    values *= known
    power = np.einsum("ij,ij->j", values, values)
    usual = (np.sqrt(power) @ weights / max(weights.sum(), 1)) ** 2
    return values, power + (FLATNESS * usual or 1)
