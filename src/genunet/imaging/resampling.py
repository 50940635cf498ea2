"""Carrying voxels from one grid to another by their world positions."""

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Box, Grid, Mask, Volume, Voxels, cut

BAND = 24  # new voxels along an axis that one matrix product gives


def resample(volume: Volume, grid: Grid) -> Volume:
    """Interpolate linearly; zero outside the volume. Gives float32.

    Between grids with parallel axes, a coarser voxel is the mean of those it covers.
    """
    volume = volume.oriented_like(grid.affine)
    if window := aligned_box(volume.grid, grid):
        return Volume(cut(volume.voxels, window, np.float32), grid.affine)
    to_source = np.linalg.solve(volume.affine, grid.affine).round(6)
    steps, starts = np.diag(to_source)[:3], to_source[:3, 3]
    if np.abs(to_source[:3, :3] - np.diag(steps)).max() > 1e-5:
        return _turned(volume, grid)
    is_mask = volume.voxels.dtype == bool  # it becomes floats only band by band
    voxels = np.asfortranarray(volume.voxels) if is_mask else _finite(volume.voxels)
    for axis, (start, step, size) in enumerate(zip(starts, steps, grid.shape, strict=True)):
        weights = overlap_weights(start + step * np.arange(size), step, voxels.shape[axis])
        voxels = _weighted(voxels, weights, axis)
    return Volume(voxels, grid.affine)


def _weighted(voxels: Voxels, weights: NDArray[np.float32], axis: int) -> Voxels:
    """Band by band, since a whole matrix is mostly zeros, and ever more so for finer voxels."""
    shape = (*voxels.shape[:axis], len(weights), *voxels.shape[axis + 1 :])
    result = np.zeros(shape, np.float32, order="F")
    # As stacks of matrices, in which the axis counts the rows and one side lies along memory.
    order = ((2, 0, 1), (2, 1, 0), (1, 2, 0))[axis]
    old, new = voxels.transpose(order), result.transpose(order)
    for first in range(0, len(weights), BAND):
        rows = slice(first, first + BAND)
        if len(used := np.flatnonzero(weights[rows].any(0))):
            band = slice(used[0], used[-1] + 1)
            np.matmul(weights[rows, band], old[:, band], out=new[:, rows])
    return result


def resample_mask(mask: Volume, grid: Grid) -> Mask:
    """Where more than half of the mask, or of a probability, falls."""
    mask = mask.oriented_like(grid.affine)
    if mask.voxels.dtype == bool and (window := aligned_box(mask.grid, grid)):
        return cut(mask.voxels, window, bool)
    return resample(mask, grid).voxels > 0.5


def aligned_box(source: Grid, grid: Grid) -> Box | None:
    """The source's box that is the grid, if no interpolation is needed."""
    corner = np.rint(source.to_indices(grid.affine[:3, 3])).astype(int).tolist()
    box = tuple(slice(start, start + n) for start, n in zip(corner, grid.shape, strict=True))
    return box if source.crop(box).matches(grid) else None


def _finite(voxels: Voxels) -> NDArray[np.float32]:
    """One NaN would spread along every row that it is multiplied into."""
    floats = np.asfortranarray(voxels, np.float32)
    if voxels.dtype.kind == "f" and not (finite := np.isfinite(floats)).all():
        return np.where(finite, floats, np.float32(0))
    return floats


def _turned(volume: Volume, grid: Grid) -> Volume:
    from scipy import ndimage

    spacing = volume.grid.spacing
    if (fine := spacing < 0.7 * grid.spacing.min()).any():  # point samples would keep their noise
        volume = resample(
            volume, with_spacing(volume.grid, np.where(fine, grid.spacing.min(), spacing))
        )
    to_source = np.linalg.solve(volume.affine, grid.affine).round(6)
    to_source[:3, 3] += 1  # a rim of zeros does what the mode "grid-constant" does, and sooner
    backward = [2, 1, 0, 3]  # in memory order
    turned = ndimage.affine_transform(
        np.pad(_finite(volume.voxels).T, 1),
        to_source[np.ix_(backward, backward)],
        output_shape=grid.shape[::-1],
        order=1,
        mode="nearest",
    )
    return Volume(turned.T, grid.affine)


def overlap_weights(centers: NDArray[np.floating], step: float, size: int) -> NDArray[np.float32]:
    """The share of each new voxel that each old one fills; linear interpolation when step <= 1."""
    width = max(step, 1.0)
    distance = np.abs(centers[:, None] - np.arange(size))
    return (np.clip((width + 1) / 2 - distance, 0, 1) / width).astype(np.float32)


def with_spacing(grid: Grid, spacing_mm: float | NDArray[np.float64]) -> Grid:
    """A grid with the same axes and center, covering the same space."""
    steps = spacing_mm / grid.spacing
    steps[np.abs(steps - 1) < 0.01] = 1  # not worth the blur of interpolating
    old = np.array(grid.shape)
    new = np.ceil((old / steps).round(3)).astype(int)
    to_old = np.diag([*steps, 1.0])
    to_old[:3, 3] = (old - 1 - (new - 1) * steps) / 2
    return Grid(tuple(new.tolist()), grid.affine @ to_old)
