"""Voxels with their place in the world (RAS+, mm)."""

from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from nibabel import orientations
from numpy.typing import DTypeLike, NDArray

Affine: TypeAlias = NDArray[np.float64]  # (4, 4): voxel index to world
Voxels: TypeAlias = NDArray[Any]  # (i, j, k) or (i, j, k, channel); fastest in Fortran order
Mask: TypeAlias = NDArray[np.bool_]  # (i, j, k)
Box: TypeAlias = tuple[slice, ...]

SAME_PLACE_MM = 0.05


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: Affine

    @property
    def spacing(self) -> NDArray[np.float64]:
        # Rounded, since headers hold float32 and one scan must not differ by its axis order.
        return np.linalg.norm(self.affine[:3, :3], axis=0).round(4)

    @property
    def voxel_mm3(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    @property
    def corners(self) -> NDArray[np.float64]:
        return self.to_world(np.array(list(product(*((0, n - 1) for n in self.shape)))))

    def to_indices(self, points: NDArray[Any]) -> NDArray[np.float64]:
        return (points - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def to_world(self, indices: NDArray[Any]) -> NDArray[np.float64]:
        return indices @ self.affine[:3, :3].T + self.affine[:3, 3]

    def matches(self, other: "Grid") -> bool:
        """Whether both put each voxel in the same place, judged in mm at the corners."""
        if self.shape != other.shape:
            return False
        return bool(np.linalg.norm(self.corners - other.corners, axis=1).max() <= SAME_PLACE_MM)

    def box_around(self, *others: "Grid", margin: int = 0) -> Box:
        """The box of this grid, which may reach outside it, that holds the others' voxels."""
        corners = np.concatenate([other.corners for other in others])
        indices = self.to_indices(corners).round(2)
        return tuple(
            slice(int(np.floor(low)) - margin, int(np.ceil(high)) + 1 + margin)
            for low, high in zip(indices.min(0), indices.max(0), strict=True)
        )

    def crop(self, box: Box) -> "Grid":
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world(np.array([side.start for side in box]))
        return Grid(tuple(side.stop - side.start for side in box), affine)


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: Voxels
    affine: Affine

    @property
    def grid(self) -> Grid:
        return Grid(self.voxels.shape[:3], self.affine)

    def crop(self, box: Box) -> "Volume":
        return Volume(self.voxels[box], self.grid.crop(box).affine)

    def moved(self, transform: Affine) -> "Volume":
        """The same voxels, carried by a world-to-world matrix."""
        return Volume(self.voxels, transform @ self.affine)

    def canonical(self) -> "Volume":
        """A view whose axes run as nearly as they can to the right, the front and the top."""
        return self.oriented_like(np.eye(4))

    def oriented_like(self, affine: Affine) -> "Volume":
        """A view with the axis order and directions of `affine`. No voxel is interpolated."""
        turn = orientations.ornt_transform(
            orientations.io_orientation(self.affine), orientations.io_orientation(affine)
        )
        return Volume(
            orientations.apply_orientation(self.voxels, turn),
            self.affine @ orientations.inv_ornt_aff(turn, self.voxels.shape[:3]),
        )


def along_memory(voxels: Voxels) -> Box:
    """Flips that undo a view's own. NumPy is ten times as fast along memory as against it."""
    return tuple(slice(None, None, -1 if stride < 0 else 1) for stride in voxels.strides)


def bounding_box(mask: Mask, margin: int = 0) -> Box | None:
    """The smallest box around the true voxels, widened within the array; None if there are none."""
    ways = along_memory(mask)
    plane = np.asarray(mask[ways].any(axis=2))
    profiles = [plane.any(axis=1), plane.any(axis=0), mask[ways].any(axis=(0, 1))]
    hits = [np.asarray(profile)[way] for profile, way in zip(profiles, ways, strict=True)]
    if not plane.any():
        return None
    return tuple(
        slice(max(int(found[0]) - margin, 0), min(int(found[-1]) + 1 + margin, size))
        for found, size in zip(map(np.flatnonzero, hits), mask.shape, strict=True)
    )


def within(box: Box, shape: tuple[int, ...]) -> Box:
    """The part of the box that lies inside an array; it may be empty."""
    return tuple(
        slice(min(max(side.start, 0), size), min(max(side.stop, 0), size))
        for side, size in zip(box, shape, strict=False)
    )


def cut(voxels: Voxels, box: Box, dtype: DTypeLike) -> Voxels:
    """A copy of the box, with zeros where it reaches outside the array."""
    shape = tuple(side.stop - side.start for side in box)
    copy = np.zeros(shape + voxels.shape[3:], dtype, order="F")
    whole = tuple(slice(-b.start, n - b.start) for b, n in zip(box, voxels.shape, strict=False))
    copy[within(whole, shape)] = voxels[within(box, voxels.shape)]
    return copy
