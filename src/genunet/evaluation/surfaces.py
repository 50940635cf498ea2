"""Distances between the surfaces of two masks, weighted by area."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from genunet.evaluation.conventions import ROUNDING_SLACK
from genunet.evaluation.lattice import nearest_close_by
from genunet.evaluation.surfels import CORNERS, surfel_areas
from genunet.imaging.volume import Mask, bounding_box


@dataclass(frozen=True, eq=False)
class Surface:
    """The voxel corners that a mask's surface passes, each with the area that lies around it."""

    corners: NDArray[np.intp]  # (n, 3)
    spacing: NDArray[np.float64]
    areas: NDArray[np.float64]  # (n,), mm2
    voxels: NDArray[np.intp]  # (n, 3): the index of a voxel of the mask at each point

    @classmethod
    def of(cls, mask: Mask, spacing: NDArray[np.float64]) -> "Surface":
        box = bounding_box(mask) or (slice(0, 1),) * 3
        codes = np.pad(mask[box], 1).astype(np.uint8)
        codes = codes[:-1] + codes[1:] * 16
        codes = codes[:, :-1] + codes[:, 1:] * 4
        codes = codes[:, :, :-1] + codes[:, :, 1:] * 2
        crossed = np.flatnonzero((codes != 0) & (codes != 255))
        corners = np.column_stack(np.unravel_index(crossed, codes.shape))
        corners += [side.start for side in box]
        found = codes.ravel()[crossed]
        return cls(corners, spacing, surfel_areas(spacing)[found], corners + _TO_INSIDE[found])

    def part(self, rows: NDArray[np.intp]) -> "Surface":
        return Surface(self.corners[rows], self.spacing, self.areas[rows], self.voxels[rows])

    def nearest(self, corners: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """Each corner's distance to this surface, and the row at which it is reached."""
        return self._tree.query(corners * self.spacing)

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self.corners * self.spacing, leafsize=32, balanced_tree=False)


# By cell code: from a corner's index to that of one voxel beside it which is inside the mask.
_TO_INSIDE = np.array([CORNERS[code.bit_length() - 1] for code in range(256)]) - 1


@dataclass(frozen=True, eq=False)
class Distances:
    """From each point of one surface to another surface. Neither may be empty."""

    source: Surface
    target: Surface
    mm: NDArray[np.float64]
    reached: NDArray[np.intp]  # rows of the target

    @classmethod
    def between(cls, source: Surface, target: Surface) -> "Distances":
        mm, reached = nearest_close_by(source.corners, target.corners, source.spacing)
        if (far := reached < 0).any():
            mm[far], reached[far] = target.nearest(source.corners[far])
        return cls(source, target, mm, reached)

    def between_parts(self, sources: NDArray[np.intp], targets: NDArray[np.intp]) -> "Distances":
        """The same for some rows of each surface; `targets` must ascend.

        Only the points whose nearest neighbor is left out are searched for again.
        """
        source, target = self.source.part(sources), self.target.part(targets)
        mm, reached_before = self.mm[sources], self.reached[sources]
        reached = np.searchsorted(targets, reached_before).clip(max=len(targets) - 1)
        if (lost := targets[reached] != reached_before).any():
            mm[lost], reached[lost] = target.nearest(source.corners[lost])
        return Distances(source, target, mm, reached)


def hd95(there: Distances, back: Distances) -> float:
    return max(
        float(np.quantile(way.mm, 0.95, weights=way.source.areas, method="inverted_cdf"))
        for way in (there, back)
    )


def surface_dice(there: Distances, back: Distances, tolerance_mm: float) -> float:
    """The share of both surfaces that lies within the tolerance of the other."""
    areas = np.concatenate([there.source.areas, back.source.areas])
    near = np.concatenate([there.mm, back.mm]) <= tolerance_mm * ROUNDING_SLACK
    return float(areas[near].sum() / areas.sum())
