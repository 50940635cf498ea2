"""Registering one scan to another, from coarse to fine."""

from dataclasses import dataclass, replace

import numpy as np

from genunet.imaging.volume import Affine, Volume
from genunet.preprocessing.registration.agreement import agreement
from genunet.preprocessing.registration.climb import climb
from genunet.preprocessing.registration.head import Head
from genunet.preprocessing.registration.images import blurred, nearest
from genunet.preprocessing.registration.patches import Patches, draw_patches
from genunet.preprocessing.registration.poses import Points, translation
from genunet.preprocessing.registration.search import rough_poses

SURE = 0.7  # an agreement that spares the wide search
CLEAR_LEAD = 0.2  # in likeness, over the mirror image
ROUGH_POSES = 6


@dataclass(frozen=True)
class Level:
    blur_mm: float
    radius_mm: float
    patches: int
    within_mm: float


COARSE = Level(8.0, 8.0, 768, 0.3)
MIDDLE = Level(4.0, 4.0, 1536, 0.1)
FINE = Level(2.0, 2.5, 16384, 0.02)


@dataclass(frozen=True, eq=False)
class Match:
    pose: Affine
    likeness: float
    agreement: float


def register(fixed: Head, moving: Head) -> Match:
    pair = _Pair(fixed, moving)
    match = pair.best_from([np.eye(4), translation(moving.center - fixed.center)])
    if match.agreement < SURE:
        searched = pair.best_from(rough_poses(fixed, moving)[:ROUGH_POSES])
        match = max(match, searched, key=lambda match: match.agreement)
    # Heads are so symmetric that a mirrored scan can agree well; its reflection then does better.
    if fixed.cranium.size >= moving.cranium.size:  # a slab may lack one side
        reflected = pair.best_from([match.pose @ fixed.reflection])
    else:
        reflected = pair.best_from([moving.reflection @ match.pose])
    lead = match.likeness / max(reflected.likeness, 1e-6) - 1
    return replace(match, agreement=match.agreement * float(np.clip(lead / CLEAR_LEAD, 0, 1)))


class _Pair:
    def __init__(self, fixed: Head, moving: Head) -> None:
        self.fixed = fixed
        thickest = np.maximum(fixed.image.grid.spacing, moving.image.grid.spacing)
        self.images = {
            level: [
                blurred(head.image, np.maximum(level.blur_mm, thickest), level.blur_mm / 2)
                for head in (fixed, moving)
            ]
            for level in (COARSE, MIDDLE, FINE)
        }

    def best_from(self, starts: list[Affine]) -> Match:
        poses = [self._climb(MIDDLE, self._climb(COARSE, start)) for start in starts]
        pose = max(poses, key=lambda pose: agreement(*self._view(MIDDLE, pose), pose, 5))
        view = self._view(FINE, pose)
        pose, likeness = climb(*view, pose, FINE.within_mm)
        return Match(pose, likeness, agreement(*view, pose, 6))

    def _climb(self, level: Level, pose: Affine) -> Affine:
        return climb(*self._view(level, pose), pose, level.within_mm)[0]

    def _view(self, level: Level, pose: Affine) -> tuple[Patches, Volume]:
        fixed, moving = self.images[level]
        return draw_patches(fixed, self._overlap(pose), level.patches, level.radius_mm), moving

    def _overlap(self, pose: Affine) -> Points:
        cells = self.fixed.cranium
        first, second = self.images[MIDDLE]
        both = np.isfinite(nearest(first, np.eye(4), cells) + nearest(second, pose, cells))
        return cells[:, both] if both.any() else cells
