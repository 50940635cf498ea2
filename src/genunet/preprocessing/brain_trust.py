"""Signs that a brain mask is right. Each is a score from 0 to 1, and words for the user."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import ndimage

from genunet.imaging.volume import Mask, Volume, Voxels, bounding_box

Sign: TypeAlias = tuple[float, str]

FLAG_BELOW, STOP_BELOW = 0.7, 0.3

# Each measure's values at these scores.
SCORES = (0.0, STOP_BELOW, FLAG_BELOW, 1.0)
CERTAINTY = (0.7, 0.85, 0.94, 0.98)
AGREEMENT = (0.5, 0.8, 0.93, 0.98)
SMALL_ML = (100, 250, 600, 900)
LARGE_ML = (3200, 2700, 2200, 1900)
ANATOMY = (0.004, 0.009, 0.016, 0.025)  # real brains have 0.03 and more

FINE, COARSE = 3, 9  # voxels: sulci and ventricles lie between the two
NOISE_LEAK = 0.05  # white noise's variance between the two scales, over that below the fine one


def mask_signs(brain: Volume, mean: Voxels, votes: Voxels, shown: Voxels) -> list[Sign]:
    """`votes` are each pass's probabilities, and `shown` says where its sequence has signal."""
    mask = brain.voxels
    brain_ml = np.count_nonzero(mask) * brain.grid.voxel_mm3 / 1000
    # The worst pass counts, since the mean would hide one sequence that shows something else.
    agreement = min(
        _dice(vote[where] > 0.5, mask[where])
        for vote, where in zip(votes, shown > 0.5, strict=True)
    )
    return [
        (_score(_dice(mean, mask), CERTAINTY), "the brain's outline is unclear"),
        (_score(agreement, AGREEMENT), f"outlines of the brain agree by only {agreement:.0%}"),
        (_score(brain_ml, SMALL_ML), f"the brain measures only {brain_ml:.0f} mL"),
        (_score(-brain_ml, [-ml for ml in LARGE_ML]), f"the brain measures {brain_ml:.0f} mL"),
    ]


def anatomy_sign(image: Voxels, brain: Mask) -> Sign:
    """A test object can have a brain's outline, but is flat or only noisy inside."""
    words = "the image shows no anatomy inside the outline"
    box = bounding_box(brain) or np.s_[:1, :1, :1]
    image, deep = image[box], ndimage.minimum_filter(brain[box], COARSE, mode="constant")
    if not deep.any():  # too thin to judge
        return 1.0, words
    fine, coarse = (ndimage.uniform_filter(image, size)[deep] for size in (FINE, COARSE))
    variance = np.var(fine - coarse) - NOISE_LEAK * np.var(image[deep] - fine)
    return _score(np.sqrt(max(variance, 0)) / max(coarse.mean(), 1e-3), ANATOMY), words


def _dice(first: Voxels, second: Mask) -> float:
    return 2 * float(first[second].sum()) / max(float(first.sum() + second.sum()), 1)


def _score(value: float, landmarks: Sequence[float]) -> float:
    return float(np.interp(value, landmarks, SCORES))
