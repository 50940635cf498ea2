"""How sure the model is, of an outline and of each voxel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Voxels

Channels = NDArray[np.float32]  # (channel, slice, row, column)

POSSIBLE = 0.05
SMOOTHING_MM3 = 100.0  # so that finding nothing, with nothing suspected, scores 1
FLIPS = ((), (1, 2), (1, 3), (2, 3))  # each axis is mirrored in half of the passes


def sureness(probability: Voxels, voxel_mm3: float) -> float:
    """The Dice between the smallest and the largest outline that the model would accept."""
    sure, possible = (np.count_nonzero(probability > limit) for limit in (1 - POSSIBLE, POSSIBLE))
    smoothing = SMOOTHING_MM3 / voxel_mm3
    return float((2 * sure + smoothing) / (sure + possible + smoothing))


def mean_over_flips(predict: Callable[[Channels], Channels], image: Channels) -> Channels:
    mean = np.zeros_like(image)
    for axes in FLIPS:
        mean += np.flip(predict(np.ascontiguousarray(np.flip(image, axes))), axes) / len(FLIPS)
    return mean


def doubt(probabilities: list[Voxels]) -> Voxels:
    """From 0 to 1, which is where one of the regions is a toss-up."""
    return np.maximum.reduce([4 * p * (1 - p) for p in probabilities]).clip(0, 1)
