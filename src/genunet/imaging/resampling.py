"""Carrying voxels from one grid to another by their world positions."""

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Grid, Volume, cut


def resample(volume: Volume, grid: Grid) -> Volume:
    """Interpolate linearly; zero outside the volume. Gives float32.

    Between grids with parallel axes, a coarser voxel is the mean of those it covers.
    """
    volume = volume.oriented_like(grid.affine)
    to_source = np.linalg.solve(volume.affine, grid.affine).round(6)
    steps, starts = np.diag(to_source)[:3], to_source[:3, 3]
    window = tuple(slice(round(s), round(s) + n) for s, n in zip(starts, grid.shape, strict=True))
    if volume.grid.crop(window).matches(grid):
        return Volume(cut(volume.voxels, window, np.float32), grid.affine)
    voxels = np.asfortranarray(volume.voxels, np.float32)
    if np.abs(to_source[:3, :3] - np.diag(steps)).max() > 1e-5:
        from scipy import ndimage

        turned = np.empty(grid.shape, np.float32, order="F")
        ndimage.affine_transform(voxels, to_source, output=turned, order=1, mode="grid-constant")
        return Volume(turned, grid.affine)
    along_i, along_j, along_k = (
        overlap_weights(start + step * np.arange(size), step, source_size)
        for start, step, size, source_size in zip(
            starts, steps, grid.shape, voxels.shape, strict=True
        )
    )
    slices = along_j @ (voxels.T @ along_i.T)
    return Volume(np.tensordot(along_k, slices, 1).T, grid.affine)


def overlap_weights(centers: NDArray[np.floating], step: float, size: int) -> NDArray[np.float32]:
    """The share of each new voxel that each old one fills; linear interpolation when step <= 1."""
    width = max(step, 1.0)
    distance = np.abs(centers[:, None] - np.arange(size))
    return (np.clip((width + 1) / 2 - distance, 0, 1) / width).astype(np.float32)


def with_spacing(grid: Grid, spacing_mm: float) -> Grid:
    """A grid of cubic voxels with the same axes and center, covering the same space."""
    steps = spacing_mm / grid.spacing
    steps[np.abs(steps - 1) < 0.01] = 1  # not worth the blur of interpolating
    old = np.array(grid.shape)
    new = np.ceil((old / steps).round(3)).astype(int)
    to_old = np.diag([*steps, 1.0])
    to_old[:3, 3] = (old - 1 - (new - 1) * steps) / 2
    return Grid(tuple(new.tolist()), grid.affine @ to_old)
