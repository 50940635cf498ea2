"""How surely two images show one head in one position.

Likeness cannot tell: it depends on contrast and noise, and any two heads are somewhat alike. But
only a true match is at its best everywhere at once, so that no region gains from a nudge.
"""

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Affine, Volume
from genunet.preprocessing.registration.patches import Patches
from genunet.preprocessing.registration.poses import translation

NUDGE_MM = 4.0
LEAST_WEIGHT = 8  # patches in a region, for it to have a say


def agreement(patches: Patches, moving: Volume, pose: Affine, splits: int) -> float:
    """The share of 2**splits regions that match better in place than after any nudge."""
    nudges = NUDGE_MM * np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])
    trials = [patches.each_likeness(moving, pose @ translation(nudge)) for nudge in nudges]
    each, weights = np.array(trials).swapaxes(0, 1)
    regions = _regions(patches, splits)
    shared = np.minimum(weights[0], weights[1:])
    gains = ((each[1:] - each[0]) * shared)[:, regions].sum(2)
    heard = shared[:, regions].sum(2).min(0) >= LEAST_WEIGHT
    return float(np.count_nonzero(heard & (gains.max(0) < 0)) / max(heard.sum(), len(regions) / 2))


def _regions(patches: Patches, splits: int) -> NDArray[np.int_]:
    """(region, member): the patches, halved again and again across their widest extent."""
    middles = patches.arms.mean(1)
    regions = np.arange(middles.shape[1])[None]
    for _ in range(splits):
        places = middles[:, regions]
        along_widest = places[places.var(2).argmax(0), np.arange(len(regions))]
        regions = np.take_along_axis(regions, along_widest.argsort(1), 1)
        regions = regions.reshape(2 * len(regions), -1)
    return regions
