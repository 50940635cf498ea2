"""How sure the model is, of an outline and of each voxel."""

import numpy as np

from genunet.imaging.volume import Voxels

POSSIBLE = 0.05
SMOOTHING_MM3 = 100.0  # so that finding nothing, with nothing suspected, scores 1


def sureness(probability: Voxels, voxel_mm3: float) -> float:
    """The Dice between the smallest and the largest outline that the model would accept."""
    sure, possible = (np.count_nonzero(probability > limit) for limit in (1 - POSSIBLE, POSSIBLE))
    smoothing = SMOOTHING_MM3 / voxel_mm3
    return float((2 * sure + smoothing) / (sure + possible + smoothing))


def doubt(probabilities: list[Voxels]) -> Voxels:
    """From 0 to 1, which is where one of the regions is a toss-up."""
    return np.maximum.reduce([4 * p * (1 - p) for p in probabilities]).clip(0, 1)
