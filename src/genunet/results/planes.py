"""Cutting canonical volumes as radiologists view them: the patient's right on the left."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.labels import Labels, Tissue
from genunet.imaging.volume import Grid, Volume, Voxels

SEARCH_MM = 40  # how far from a lesion's center its best view may lie


@dataclass(frozen=True)
class Plane:
    name: str
    normal: int
    left_mark: str
    right_mark: str

    def cut(self, voxels: Voxels, point: NDArray[np.int_]) -> Voxels:
        return np.moveaxis(voxels, self.normal, 0)[point[self.normal]].T[::-1, ::-1]


AXIAL = Plane("axial", 2, "R", "L")
PLANES = (AXIAL, Plane("coronal", 1, "R", "L"), Plane("sagittal", 0, "A", "P"))


def view_point(labels: Volume, grid: Grid, center_mm: tuple[float, ...] | None) -> NDArray[np.int_]:
    """The voxel of `grid` whose planes show the most of the tumor around a center."""
    if center_mm is None:
        return np.array(grid.shape) // 2
    reach = round(SEARCH_MM / grid.spacing[0])
    center = np.rint(grid.to_indices(np.array(center_mm))).astype(int)
    axes = [np.arange(c - reach, c + reach + 1, 2) for c in center]
    near = _nearest_labels(labels, grid, axes)
    weight = (near > 0) + 2 * ((near > 0) & (near != Tissue.EDEMA))
    if weight.any():
        profiles = (weight.sum((1, 2)), weight.sum((0, 2)), weight.sum((0, 1)))
        center = np.array([axis[p.argmax()] for axis, p in zip(axes, profiles, strict=True)])
    return center.clip(0, np.array(grid.shape) - 1)


def slice_labels(
    labels: Volume, grid: Grid, plane: Plane, point: NDArray[np.int_], zoom: float
) -> Labels:
    """The labels on one of `grid`'s planes, at `zoom` pixels to a voxel."""
    axes = [(np.arange(round(n * zoom)) + 0.5) * n / round(n * zoom) - 0.5 for n in grid.shape]
    axes[plane.normal] = point[[plane.normal]].astype(float)
    return plane.cut(_nearest_labels(labels, grid, axes), np.zeros(3, int))


def _nearest_labels(labels: Volume, grid: Grid, axes: list[Voxels]) -> Labels:
    """The labels at each combination of the positions given along `grid`'s axes."""
    to_labels = np.linalg.solve(labels.affine, grid.affine).round(5)
    i, j, k = np.ix_(*axes)
    inside = np.ones([len(axis) for axis in axes], bool)
    indices = []
    for row, size in zip(to_labels, labels.voxels.shape, strict=False):
        index = np.rint(row[0] * i + row[3] + row[1] * j + row[2] * k).astype(np.int32)
        inside &= (index >= 0) & (index < size)
        indices.append(index.clip(0, size - 1))
    return labels.voxels[tuple(indices)] * inside
