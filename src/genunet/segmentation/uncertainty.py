"""How sure the model is, of an outline and of each voxel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Mask, Voxels

Channels = NDArray[np.float32]  # (channel, slice, row, column)

SMOOTHING_MM3 = 100.0  # so that finding nothing, with nothing suspected, scores 1
FLIPS = ((), (1, 2), (1, 3), (2, 3))  # each axis is mirrored in half of the passes


def expected_dice(probability: Voxels, mask: Mask, voxel_mm3: float) -> float:
    """The Dice that the mask would have if the probabilities were true."""
    smoothing = SMOOTHING_MM3 / voxel_mm3
    overlap = float(probability.T[mask.T].sum())
    return (2 * overlap + smoothing) / (float(probability.sum()) + int(mask.sum()) + smoothing)


def mean_over_flips(predict: Callable[[Channels], Channels], image: Channels) -> Channels:
    mean = np.zeros_like(image)
    for axes in FLIPS:
        mean += np.flip(predict(np.ascontiguousarray(np.flip(image, axes))), axes) / len(FLIPS)
    return mean


def doubt(probabilities: list[Voxels]) -> Voxels:
    """From 0 to 1, which is where one of the regions is a toss-up."""
    return np.maximum.reduce([4 * p * (1 - p) for p in probabilities]).clip(0, 1)
