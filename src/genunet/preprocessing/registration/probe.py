"""A quick look at two scans that should lie nearly on each other already."""

from functools import cache, partial

import numpy as np

from genunet.preprocessing.foreground import Foreground
from genunet.preprocessing.registration.agreement import agreement
from genunet.preprocessing.registration.climb import climb
from genunet.preprocessing.registration.head import CELL_MM, find_head
from genunet.preprocessing.registration.images import FINEST_MM, thinned
from genunet.preprocessing.registration.patches import draw_patches
from genunet.preprocessing.registration.register import Match

RADIUS_MM = 2.5
WITHIN_MM = 0.15
# Patches, how often they are split into regions, and the agreement that is enough.
LOOKS = ((1024, 5, 0.8), (6144, 6, 0.45))


class Probe:
    def __init__(self, fixed: Foreground) -> None:
        image = thinned(fixed, FINEST_MM)
        self.cranium = find_head(thinned(fixed, CELL_MM)).cranium
        self._patches = cache(partial(draw_patches, image, self.cranium))

    def match(self, moving: Foreground) -> Match | None:
        """The match next to the present position, if it is a sure one."""
        image, pose = thinned(moving, FINEST_MM), np.eye(4)
        for count, splits, sure in LOOKS:
            pose, likeness = climb(self._patches(count, RADIUS_MM), image, pose, WITHIN_MM)
            if (share := agreement(self._patches(count, RADIUS_MM), image, pose, splits)) >= sure:
                return Match(pose, likeness, share)
        return None
