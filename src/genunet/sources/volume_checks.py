"""The limits that every volume's header must meet before memory is spent on its voxels."""

import math

from genunet.errors import InputError
from genunet.imaging.volume import Affine, Grid

MAX_VOXELS = 2**28  # 640 x 640 x 640, in all channels together
MAX_FIELD_OF_VIEW_MM = 1000
SPACING_RANGE_MM = (0.05, 15.0)


def checked_shape(shape: tuple[int, ...], affine: Affine) -> tuple[int, ...]:
    size = " x ".join(map(str, shape))
    shape = (*shape[:3], *(n for n in shape[3:] if n != 1))
    if len(shape) not in (3, 4) or min(shape) < 2:
        raise InputError(f"is not a 3D volume: its header claims {size} voxels")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"claims {size} voxels; the limit is {MAX_VOXELS:,}")
    grid = Grid(shape[:3], affine)
    least, most = SPACING_RANGE_MM
    if not least <= grid.spacing.min() <= grid.spacing.max() <= most:
        spacing = " x ".join(f"{mm:g}" for mm in grid.spacing)
        raise InputError(f"claims voxels of {spacing} mm; the limits are {least:g} to {most:g} mm")
    if (width := (grid.spacing * grid.shape).max()) > MAX_FIELD_OF_VIEW_MM:
        raise InputError(f"claims to be {width:.0f} mm wide; the limit is {MAX_FIELD_OF_VIEW_MM}")
    if grid.voxel_mm3 < 0.5 * grid.spacing.prod():
        raise InputError("has a damaged header (its axes are nearly parallel)")
    return shape
