"""A head as the brain extractor sees it, in training and in use."""

import numpy as np

from genunet.errors import InputError
from genunet.imaging.resampling import resample, with_spacing
from genunet.imaging.volume import Volume, Voxels, bounding_box

SPACING_MM = 2.0
SIZE_MULTIPLE = 16
WIDEST_MM = 450  # a head with its shoulders
LEAST_FILLED_BORDER = 0.3
BRIGHTEST = 8.0  # times the typical tissue


def network_input(volume: Volume) -> Volume | None:
    """Canonical, on the scan's own axes, and exactly 0 where it shows nothing. None if blank."""
    volume = volume.canonical()
    signal = _above_air(volume.voxels)
    if (box := bounding_box(signal > 0)) is None:
        return None
    head = Volume(signal, volume.affine).crop(box)
    if (width := (head.grid.spacing * head.grid.shape).max()) > WIDEST_MM:
        raise InputError(f"a scan spans {width:.0f} mm; the limit for a head is {WIDEST_MM} mm")
    grid = with_spacing(head.grid, SPACING_MM)
    sides = [(n, 2 + -(n + 2) % SIZE_MULTIPLE) for n in grid.shape]
    grid = grid.crop(tuple(slice(-(more // 2), n + more - more // 2) for n, more in sides))
    return Volume(np.asfortranarray(compress(resample(head, grid).voxels)), grid.affine)


def _above_air(voxels: Voxels) -> Voxels:
    """Intensities from the level of air, with 0 for padding and for what is not a number."""
    fill = _fill_value(voxels)
    sample = voxels[tuple(slice(None, None, max(n // 48, 1)) for n in voxels.shape)]
    sample = sample[np.isfinite(sample) & (sample != fill)].astype(np.float64)
    if sample.size == 0:
        return np.zeros(voxels.shape, np.float32)
    darkest, bright = np.quantile(sample, [0.005, 0.99])
    # A negative fill is a code for padding, and one among the tissues' values is a z-score's 0.
    air = fill if 0 <= fill <= darkest else darkest
    signal = np.subtract(voxels, air, dtype=np.float32, order="F")
    np.fmax(signal, 0, out=signal)
    np.minimum(signal, np.float32(BRIGHTEST * (bright - air)), out=signal)
    if fill > air:
        signal[voxels == fill] = 0
    return signal


def _fill_value(voxels: Voxels) -> float:
    """The one value that an earlier program wrote around the scan; NaN if there is none."""
    faces = [np.moveaxis(voxels, axis, 0)[[0, -1], ::2, ::2].ravel() for axis in range(3)]
    values, counts = np.unique(np.concatenate(faces), return_counts=True)
    filled = counts.max() >= LEAST_FILLED_BORDER * counts.sum()
    return float(values[counts.argmax()]) if filled else np.nan


def compress(signal: Voxels) -> Voxels:
    """Air to 0 and typical tissue to 1, on a scale that leaves bright fat little weight."""
    relative = np.clip(signal * np.float32(1 / _tissue_level(signal)), 0, BRIGHTEST)
    return np.log2(1 + relative)


def _tissue_level(signal: Voxels) -> float:
    """The mean of what is brighter than air, however much air there is."""
    values = signal[::2, ::2, ::2].ravel()
    values = values[values > 0]
    if values.size == 0:
        return 1.0
    values = np.minimum(values, np.quantile(values, 0.98))
    level = values.mean()
    for _ in range(4):
        level = values[values >= level / 2].mean()
    return float(level)
