"""Whether each sequence lies on the reference, and how to move it there.

That is judged from the images: equal grids do not prove it, and neither do equal outlines.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Affine, Mask, Volume, cut
from genunet.preprocessing.foreground import Foreground
from genunet.preprocessing.registration.head import find_head
from genunet.preprocessing.registration.images import averaged
from genunet.preprocessing.registration.poses import Points, mean_shift_mm
from genunet.preprocessing.registration.probe import Probe
from genunet.preprocessing.registration.register import Match, register
from genunet.preprocessing.skull import has_skull

FLAG_BELOW = 0.6
FAILED_BELOW = 0.35

NEGLIGIBLE_MM = 0.5
# BraTS exams are off by this much as distributed, and the models learn from them as they are.
PREPARED_RESIDUAL_MM = 5.0
FLAGGED_RESIDUAL_MM = 3.0
SAME_OUTLINE = 0.98  # of the smaller one lies within the other, since a scan may be cut short
RAY_STRIDE = 6


@dataclass(frozen=True, eq=False)
class Alignment:
    transform: Affine  # world to world: `transform @ affine` puts the sequence on the reference
    moved: bool  # if not, the transform is exactly the identity
    shift_mm: float  # how far off the sequence was found, moved or not: the mean in the head
    score: float  # 0 to 1: how surely it agrees with the reference after the transform


def align(
    foregrounds: Mapping[Sequence, Foreground], reference: Sequence
) -> dict[Sequence, Alignment]:
    """One for each sequence but the reference."""
    fixed = foregrounds[reference]
    others = {s: foreground for s, foreground in foregrounds.items() if s is not reference}
    if not others:
        return {}
    prepared = all(_same_outline(fixed.mask, f.mask) for f in others.values())
    prepared = prepared and not has_skull(fixed)
    found = _found_in_place(fixed, others) if prepared else {}
    if remaining := [s for s in others if s not in found]:
        head = find_head(averaged(fixed))
        for sequence in remaining:
            match = register(head, find_head(averaged(others[sequence])))
            tolerance_mm = PREPARED_RESIDUAL_MM if prepared else NEGLIGIBLE_MM
            found[sequence] = _alignment(match, head.cranium, tolerance_mm)
    return {sequence: found[sequence] for sequence in others}


def _found_in_place(
    fixed: Foreground, others: Mapping[Sequence, Foreground]
) -> dict[Sequence, Alignment]:
    probe = Probe(fixed)
    found = {
        sequence: _alignment(match, probe.cranium, PREPARED_RESIDUAL_MM)
        for sequence, foreground in others.items()
        if (match := probe.match(foreground))
    }
    return {sequence: alignment for sequence, alignment in found.items() if not alignment.moved}


def _alignment(match: Match, cranium: Points, tolerance_mm: float) -> Alignment:
    shift_mm = mean_shift_mm(match.pose, cranium)
    if shift_mm > tolerance_mm:
        return Alignment(np.linalg.inv(match.pose), True, shift_mm, match.agreement)
    # What is left in place lowers the score, but never fails the exam.
    ceiling = np.interp(
        shift_mm,
        [NEGLIGIBLE_MM, FLAGGED_RESIDUAL_MM, PREPARED_RESIDUAL_MM],
        [1, FLAG_BELOW, (FLAG_BELOW + FAILED_BELOW) / 2],
    )
    return Alignment(np.eye(4), False, shift_mm, min(match.agreement, float(ceiling)))


def _same_outline(first: Volume, second: Volume) -> bool:
    """Whether two masks were cut from one grid, and around one shape."""
    corner = np.rint(second.grid.to_indices(first.affine[:3, 3])).astype(int)
    box = tuple(slice(c, c + n) for c, n in zip(corner.tolist(), first.grid.shape, strict=True))
    if not second.grid.crop(box).matches(first.grid):
        return False
    # Rays stand for the outline, since a z-scored brain's mask is full of holes.
    _, j, k = corner % RAY_STRIDE
    one = _spans(first.voxels[:, ::RAY_STRIDE, ::RAY_STRIDE])
    other = _spans(second.voxels[:, j::RAY_STRIDE, k::RAY_STRIDE])
    starts = corner // [1, RAY_STRIDE, RAY_STRIDE]
    box = tuple(slice(c, c + n) for c, n in zip(starts, one.shape, strict=True))
    shared = np.count_nonzero(one & cut(other, box, bool))
    return bool(shared > SAME_OUTLINE * min(np.count_nonzero(one), np.count_nonzero(other)))


def _spans(mask: Mask) -> Mask:
    """All from the first to the last true voxel along the first axis."""
    first, last = mask.argmax(0), len(mask) - mask[::-1].argmax(0)
    steps = np.arange(len(mask))[:, None, None]
    return (steps >= first) & (steps < last) & mask.any(0)
