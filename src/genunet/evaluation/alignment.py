"""Bringing a prediction onto the grid of its reference."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genunet.errors import InputError
from genunet.imaging.labels import Labels, Tissue
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Grid, Volume

LEAST_SHARED_SPACE = 0.5  # of the smaller grid
PROBES_PER_AXIS = 10


def align(prediction: Volume, grid: Grid) -> tuple[Labels, str | None]:
    """The labels on the grid, with a note if that took more than turning their axes."""
    turned = prediction.oriented_like(grid.affine)
    if turned.grid.matches(grid):
        return turned.voxels, None
    grids = f"its grid ({_describe(turned.grid)}) is not the reference's ({_describe(grid)})"
    shared = max(_share_of_space(turned.grid, grid), _share_of_space(grid, turned.grid))
    if shared < LEAST_SHARED_SPACE:
        raise InputError(
            f"{grids}, and they share only {shared:.0%} of their space; "
            "check that the mask was saved with its scan's affine"
        )
    note = f"the prediction was resampled by world position, since {grids}"
    if outside := np.count_nonzero(~_within(np.argwhere(turned.voxels), turned.grid, grid)):
        note += f"; {outside} predicted voxels lie outside the reference and are not scored"
    return _resampled(turned, grid), note


def _resampled(labels: Volume, grid: Grid) -> Labels:
    """Each new voxel takes the tissue that fills most of it."""
    shares = [
        resample(Volume(labels.voxels == tissue.value, labels.affine), grid).voxels
        for tissue in Tissue
        if tissue is not Tissue.BACKGROUND
    ]
    return np.argmax([1 - np.sum(shares, axis=0), *shares], axis=0).astype(np.uint8)


def _share_of_space(grid: Grid, other: Grid) -> float:
    fractions = (np.arange(PROBES_PER_AXIS) + 0.5) / PROBES_PER_AXIS
    probes = np.array(list(product(fractions, repeat=3))) * grid.shape - 0.5
    return float(_within(probes, grid, other).mean())


def _within(indices: NDArray[Any], grid: Grid, other: Grid) -> NDArray[np.bool_]:
    """Which of the grid's indices lie in the space of the other."""
    moved = other.to_indices(grid.to_world(indices)) + 0.5
    return np.all((moved >= 0) & (moved <= other.shape), axis=1)


def _describe(grid: Grid) -> str:
    shape, spacing = (" x ".join(f"{n:g}" for n in sizes) for sizes in (grid.shape, grid.spacing))
    center = ", ".join(f"{mm:.1f}" for mm in grid.to_world((np.array(grid.shape) - 1) / 2))
    return f"{shape} voxels of {spacing} mm around {center}"
