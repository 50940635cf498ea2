"""A quick look at two scans that should lie nearly on each other already."""

from functools import cache

import numpy as np


from genunet.preprocessing.foreground import Foreground
from genunet.preprocessing.registration.agreement import agreement
from genunet.preprocessing.registration.climb import climb
from genunet.preprocessing.registration.head import CELL_MM, find_head
from genunet.preprocessing.registration.images import FINEST_MM, thinned
from genunet.preprocessing.registration.patches import draw_patches
from genunet.preprocessing.registration.register import SURE, Match

RADIUS_MM = 3.5
WITHIN_MM = 0.15
LOOKS = ((768, 4), (6144, 5))  # patches, and how often they are split into regions


class Probe:
    def __init__(self, fixed: Foreground) -> None:
        image = thinned(fixed, FINEST_MM)
        self.cranium = find_head(thinned(fixed, CELL_MM)).cranium
        self._patches = cache(lambda count: draw_patches(image, self.cranium, count, RADIUS_MM))

    def match(self, moving: Foreground) -> Match | None:
        """The match next to the present position, if it is a sure one."""
        image, pose = thinned(moving, FINEST_MM), np.eye(4)
        for count, splits in LOOKS:
            pose, likeness = climb(self._patches(count), image, pose, WITHIN_MM)
            if (share := agreement(self._patches(count), image, pose, splits)) >= SURE:
                return Match(pose, likeness, share)
        return None
