"""Whether a scan may still have its skull, judged from the image.

Only what looks like a whole stripped brain passes. Extraction does such a brain no harm, whereas
scalp that is taken for brain spoils the result, so every doubt counts as a skull.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Volume
from genunet.preprocessing.foreground import Foreground

LEAST_FLAT_BORDER = 0.5
MOST_CUT_CM2 = 55  # some BraTS scans are cut short, by up to 42 cm2
BRAIN_ML = (900, 2100)
LEAST_ROUNDNESS = 0.58  # brains have 0.65 to 0.77
MOST_DARK_BAND = 0.45
RAY_SPACING_MM = 6
RAY_LENGTH_MM = 22  # through scalp and bone
CUT_DEPTH_MM = 2  # past the ramp that interpolation leaves at a cut


@dataclass(frozen=True)
class _Rays:
    """The left-to-right rays that meet the foreground, as (ray, step)."""

    mask: NDArray[np.bool_]
    signal: NDArray[np.float32]
    lengths_mm: NDArray[np.float64]  # from the first voxel of foreground to the last
    step_mm: float
    section_mm2: float

    @property
    def filled_ml(self) -> float:
        return float(self.lengths_mm.sum() * self.section_mm2 / 1000)


def has_skull(foreground: Foreground) -> bool:
    """Scanners and converters often zero the air, so a flat background alone proves nothing."""
    if foreground.flat_border < LEAST_FLAT_BORDER or _cut_cm2(foreground.mask) > MOST_CUT_CM2:
        return True
    rays = _cast_rays(foreground)
    if not BRAIN_ML[0] <= rays.filled_ml <= BRAIN_ML[1]:
        return True
    return _roundness(foreground.mask) < LEAST_ROUNDNESS or _dark_band(rays) > MOST_DARK_BAND


def _cut_cm2(mask: Volume) -> float:
    """The largest flat side, which is where a field of view ends inside the head."""
    areas = []
    for axis, mm in enumerate(mask.grid.spacing):
        slices = np.moveaxis(mask.voxels, axis, 0)
        depth = min(int(CUT_DEPTH_MM / 2 / mm), len(slices) - 1)
        count = max(np.count_nonzero(slices[depth]), np.count_nonzero(slices[-1 - depth]))
        areas.append(count * mask.grid.voxel_mm3 / mm / 100)
    return max(areas)


def _cast_rays(foreground: Foreground) -> _Rays:
    spacing, strides = foreground.mask.grid.spacing, _strides(foreground.mask)
    mask, signal = (
        volume.voxels[:, :: strides[1], :: strides[2]].reshape(len(volume.voxels), -1).T
        for volume in (foreground.mask, foreground.signal)
    )
    hit = mask.any(1)
    mask, signal = mask[hit], signal[hit]
    steps = mask.shape[1] - mask.argmax(1) - mask[:, ::-1].argmax(1)
    return _Rays(mask, signal, steps * spacing[0], spacing[0], (strides * spacing)[1:].prod())


def _roundness(mask: Volume) -> float:
    """The least spread over the greatest. It is low for a head that was cut at any angle."""
    strides = _strides(mask)
    sparse = mask.voxels[:: strides[0], :: strides[1], :: strides[2]]
    points = np.argwhere(sparse) * strides * mask.grid.spacing
    if len(points) < 2:
        return 0.0
    least, _, greatest = np.linalg.eigvalsh(np.cov(points.T))
    return float(np.sqrt(max(least, 0) / greatest))


def _strides(volume: Volume) -> NDArray[np.int_]:
    return np.maximum(np.round(RAY_SPACING_MM / volume.grid.spacing), 1).astype(int)


def _dark_band(rays: _Rays) -> float:
    """How often a ray meets bright, then dark.

    That is scalp, then bone; in a stripped brain only a sulcus here and there does it.
    """
    lowest, low, typical, high = np.quantile(rays.signal[rays.mask], [0.005, 0.25, 0.6, 0.75])
    # A z-scored brain has its dark parts below the background, and no signal lies lower still.
    lowest = min(lowest, typical - 2 * (high - low)) if low < 0 else min(lowest, 0)
    if typical <= lowest:
        return 0.0
    long = rays.lengths_mm >= 0.6 * np.quantile(rays.lengths_mm, 0.9)  # the others only graze
    mask, relative = rays.mask[long], (rays.signal[long] - lowest) / (typical - lowest)
    steps = np.arange(max(round(RAY_LENGTH_MM / rays.step_mm), 2))
    return float(np.mean([_dips(mask[:, ::way], relative[:, ::way], steps) for way in (1, -1)]))


def _dips(
    mask: NDArray[np.bool_], relative: NDArray[np.floating], steps: NDArray[np.int_]
) -> NDArray[np.bool_]:
    places = np.minimum(mask.argmax(1)[:, None] + steps, mask.shape[1] - 1)
    profile = np.take_along_axis(relative, places, 1)
    before = np.maximum.accumulate(profile, 1)
    return ((before > 0.5) & (profile < 0.4) & (profile < 0.35 * before)).sum(1) > 0
