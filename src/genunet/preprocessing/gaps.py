"""Missing voxels inside a scan. Left as they are, the model would take them for dark tissue."""

import numpy as np

from genunet.errors import InputError
from genunet.imaging.volume import Mask, Volume, Voxels, bounding_box

MOST_HOLE_ML = 0.5
CUT_FACE_SHARE = 0.1  # of the largest slice
NAN_BORDER_SHARE = 0.005  # from here on, NaN is how this file marks what was not imaged


def mend_nans(volume: Volume, name: str) -> Volume:
    """Interpolate scattered voxels that are not numbers, and refuse holes of them."""
    if volume.voxels.dtype.kind != "f" or (finite := np.isfinite(volume.voxels)).all():
        return volume
    voxels = np.full(volume.voxels.shape, np.nan, volume.voxels.dtype, order="F")
    np.copyto(voxels, volume.voxels, where=finite)
    background_too = border_of(finite).mean() < 1 - NAN_BORDER_SHARE
    if box := bounding_box(finite):
        # Where NaN is also the background, only a lone one is known to be a fault.
        for least_neighbors in (6,) if background_too else (4, 2):
            _interpolate(voxels[box], least_neighbors)
    hole_ml = np.count_nonzero(np.isnan(voxels)) * volume.grid.voxel_mm3 / 1000
    if hole_ml > MOST_HOLE_ML and not background_too:
        raise InputError(f"the {name} has holes: {hole_ml:.1f} mL of its voxels are not numbers")
    return Volume(voxels, volume.affine)


def _interpolate(voxels: Voxels, least_neighbors: int) -> None:
    """In place. The neighbors' median, unlike their mean, does not spread the brain outward."""
    places = np.argwhere(np.isnan(voxels[1:-1, 1:-1, 1:-1])) + 1
    steps = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    around = np.stack([voxels[tuple((places + step).T)] for step in steps])
    known = np.isfinite(around).sum(0) >= least_neighbors
    voxels[tuple(places[known].T)] = np.nanmedian(around[:, known], axis=0)


def border_of(voxels: Voxels) -> Voxels:
    return np.concatenate(
        [np.moveaxis(voxels, axis, 0)[[0, -1], ::2, ::2].ravel() for axis in range(3)]
    )


def check_no_empty_slices(foreground: Mask, name: str) -> None:
    for axis in range(3):
        areas = np.moveaxis(foreground, axis, 0)[:, ::3, ::3].sum((1, 2))
        filled = np.flatnonzero(areas)
        # Lost slices leave two large cut faces. Beside the air between two parts, a scan tapers.
        large = areas[filled] >= CUT_FACE_SHARE * areas.max()
        if empty := (np.diff(filled) - 1)[large[:-1] & large[1:]].sum():
            raise InputError(
                f"the {name} has a gap: {empty} of its slices inside the head are empty"
            )
