"""Telling what was imaged from the flat background of a skull-stripped scan."""

from dataclasses import dataclass

import numpy as np

from genunet.errors import InputError
from genunet.imaging.volume import Affine, Volume, along_memory, bounding_box
from genunet.preprocessing.gaps import border_of, check_no_empty_slices, mend_nans

# Interpolation leaves faint ripples in a flat background; a share of the bright voxels' level.
RIPPLE = 0.01
Z_SCORED_SHARE = 0.25  # of the foreground that lies below the background


@dataclass(frozen=True, eq=False)
class Foreground:
    """Both volumes are canonical, and cropped to the foreground's box."""

    signal: Volume  # float32, 0 at the background's level and where a voxel was not a number
    mask: Volume
    flat_border: float  # the share of the scan's outer faces that is background

    def moved(self, transform: Affine) -> "Foreground":
        return Foreground(
            self.signal.moved(transform), self.mask.moved(transform), self.flat_border
        )


def find_foreground(volume: Volume, name: str) -> Foreground:
    """The background is whatever value fills the border, which need not be zero."""
    volume = mend_nans(volume.canonical(), name)
    voxels = volume.voxels
    border = border_of(voxels)
    border = np.where(np.isfinite(border), border, 0)
    level = float(np.median(border))
    sample = voxels[::4, ::4, ::2].astype(np.float64) - level
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if sample.size == 0:
        raise InputError(f"the {name} is blank: its voxels are all {level:g} or not numbers")
    faint, bright = np.quantile(np.abs(sample), [0.02, 0.99]).tolist()
    if faint == bright:
        raise InputError(f"the {name} has one value throughout; is it a mask?")
    ripple = RIPPLE * bright
    low, high = level - ripple, level + ripple
    if voxels.dtype.kind != "f":
        low, high = int(np.ceil(low)), int(np.floor(high))  # compares without converting
    ways = along_memory(voxels)
    mask = ((voxels[ways] < low) | (voxels[ways] > high))[ways]
    if np.mean(sample < -ripple) > Z_SCORED_SHARE:  # its faintest voxels are now its lowest
        lowest = float(np.nanmin(voxels))
        mask &= voxels > lowest + RIPPLE * (level + np.quantile(sample, 0.99) - lowest)
    box = bounding_box(mask)
    assert box is not None  # the sample's brightest voxel is in the mask
    signal = np.subtract(voxels[box], level, dtype=np.float32, order="F")
    mask = np.asfortranarray(mask[box])
    check_no_empty_slices(mask, name)
    if voxels.dtype.kind == "f":
        signal[~np.isfinite(signal)] = 0
    affine = volume.grid.crop(box).affine
    flat = float(np.mean((border >= low) & (border <= high)))
    return Foreground(Volume(signal, affine), Volume(mask, affine), flat)
