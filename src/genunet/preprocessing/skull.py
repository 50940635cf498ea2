"""Whether a scan still has its skull, judged from the image."""

import numpy as np
from numpy.typing import NDArray

from genunet.preprocessing.foreground import Foreground

LEAST_FLAT_BORDER = 0.5
MOST_BRAIN_ML = 2100
MOST_DARK_BAND = 0.45
RAY_SPACING_MM = 6
RAY_LENGTH_MM = 22  # through scalp and bone


def has_skull(foreground: Foreground) -> bool:
    """Scanners and converters often zero the air, so a flat background alone proves nothing."""
    if foreground.flat_border < LEAST_FLAT_BORDER:
        return True
    filled_ml, dark_band = outline_signs(foreground)
    return filled_ml > MOST_BRAIN_ML or dark_band > MOST_DARK_BAND


def outline_signs(foreground: Foreground) -> tuple[float, float]:
    """The volume inside the outline, and how often a ray from the side meets bright, then dark.

    That is scalp, then bone; in a stripped brain only a sulcus here and there does it.
    """
    spacing = foreground.mask.grid.spacing
    strides = np.maximum(np.round(RAY_SPACING_MM / spacing), 1).astype(int)
    rays = np.s_[:, :: strides[1], :: strides[2]]
    mask, signal = (
        volume.voxels[rays].reshape(len(volume.voxels), -1).T
        for volume in (foreground.mask, foreground.signal)
    )
    hit = mask.any(1)
    if not hit.any():
        return 0.0, 0.0
    mask, signal = mask[hit], signal[hit]
    lengths = mask.shape[1] - mask.argmax(1) - mask[:, ::-1].argmax(1)
    filled_ml = float(lengths.sum() * strides[1] * strides[2] * spacing.prod() / 1000)
    lowest, typical = np.quantile(signal[mask], [0.005, 0.6])
    lowest = min(lowest, 0)  # a z-scored brain has its dark parts below the background
    if typical <= lowest:
        return filled_ml, 0.0
    long = lengths >= 0.6 * np.quantile(lengths, 0.9)  # the others only graze the head
    mask, relative = mask[long], (signal[long] - lowest) / (typical - lowest)
    steps = np.arange(max(round(RAY_LENGTH_MM / spacing[0]), 2))
    dips = [_dips(mask[:, ::way], relative[:, ::way], steps) for way in (1, -1)]
    return filled_ml, float(np.mean(dips))


def _dips(
    mask: NDArray[np.bool_], relative: NDArray[np.floating], steps: NDArray[np.int_]
) -> NDArray[np.bool_]:
    places = np.minimum(mask.argmax(1)[:, None] + steps, mask.shape[1] - 1)
    profile = np.take_along_axis(relative, places, 1)
    before = np.maximum.accumulate(profile, 1)
    return ((before > 0.5) & (profile < 0.4) & (profile < 0.35 * before)).sum(1) > 0
