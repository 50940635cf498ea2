"""Missing voxels inside a scan. Left as they are, the model would take them for dark tissue."""

import numpy as np

from genunet.errors import InputError
from genunet.imaging.volume import Mask, Volume, Voxels, bounding_box

MOST_HOLE_ML = 0.5
NAN_BORDER_SHARE = 0.005  # from here on, NaN is how this file marks what was not imaged
PASSES = 2


def mend_nans(volume: Volume, name: str) -> Volume:
    """Interpolate scattered voxels that are not numbers, and refuse holes of them."""
    if volume.voxels.dtype.kind != "f" or (finite := np.isfinite(volume.voxels)).all():
        return volume
    voxels = np.full(volume.voxels.shape, np.nan, volume.voxels.dtype, order="F")
    np.copyto(voxels, volume.voxels, where=finite)
    if box := bounding_box(finite):
        for _ in range(PASSES):
            _interpolate(voxels[box])
    missing = np.isnan(voxels)
    hole_ml = np.count_nonzero(missing) * volume.grid.voxel_mm3 / 1000
    if hole_ml > MOST_HOLE_ML and border_of(missing).mean() < NAN_BORDER_SHARE:
        raise InputError(f"the {name} has holes: {hole_ml:.1f} mL of its voxels are not numbers")
    return Volume(voxels, volume.affine)


def _interpolate(voxels: Voxels) -> None:
    """In place, from each axis on which both neighbors are numbers."""
    inner = voxels[1:-1, 1:-1, 1:-1]
    places = np.nonzero(np.isnan(inner))
    total, count = np.zeros(len(places[0])), np.zeros(len(places[0]))
    for step in np.eye(3, dtype=int):
        before, after = (
            voxels[tuple(p + 1 + way * s for p, s in zip(places, step, strict=True))]
            for way in (-1, 1)
        )
        mean = before / 2 + after / 2
        total += np.nan_to_num(mean)
        count += ~np.isnan(mean)
    inner[places] = np.where(count > 0, total / np.maximum(count, 1), np.nan)


def border_of(voxels: Voxels) -> Voxels:
    return np.concatenate(
        [np.moveaxis(voxels, axis, 0)[[0, -1], ::2, ::2].ravel() for axis in range(3)]
    )


def check_no_empty_slices(foreground: Mask, name: str) -> None:
    for axis in range(3):
        areas = np.moveaxis(foreground, axis, 0)[:, ::3, ::3].sum((1, 2))
        within_head = np.flatnonzero(areas >= 0.1 * areas.max())
        if empty := np.count_nonzero(areas[within_head[0] : within_head[-1]] == 0):
            raise InputError(
                f"the {name} has a gap: {empty} of its slices inside the head are empty"
            )
