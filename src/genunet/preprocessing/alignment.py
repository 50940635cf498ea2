"""Whether each sequence lies on the reference, and how to move it there.

That is judged from the images: equal grids do not prove it, and neither do equal outlines.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.exam import Sequence
from genunet.imaging.threads import side_by_side
from genunet.imaging.volume import Affine, Mask, Volume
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
PREPARED_RESIDUAL_MM = 5.5
FLAGGED_RESIDUAL_MM = 3.0
# The share of rays that must meet two outlines this close together, for them to count as one.
SAME_OUTLINE, SAME_OUTLINE_MM = 0.7, 1.1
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
        matches = side_by_side(lambda s: register(head, find_head(averaged(others[s]))), remaining)
        tolerance_mm = PREPARED_RESIDUAL_MM if prepared else NEGLIGIBLE_MM
        found |= {s: _alignment(m, head.cranium, tolerance_mm) for s, m in matches.items()}
    return {sequence: found[sequence] for sequence in others}


def _found_in_place(
    fixed: Foreground, others: Mapping[Sequence, Foreground]
) -> dict[Sequence, Alignment]:
    probe = Probe(fixed)
    # A blurred sequence agrees weakly even in place. Here only its distance is worth a flag.
    found = {
        sequence: _alignment(replace(match, agreement=1.0), probe.cranium, PREPARED_RESIDUAL_MM)
        for sequence, match in side_by_side(lambda s: probe.match(others[s]), others).items()
        if match
    }
    return {sequence: alignment for sequence, alignment in found.items() if not alignment.moved}


def _alignment(match: Match, cranium: Points, tolerance_mm: float) -> Alignment:
    shift_mm = mean_shift_mm(match.pose, cranium)
    if shift_mm > tolerance_mm:
        return Alignment(np.linalg.inv(match.pose).astype(float), True, shift_mm, match.agreement)
    # What is left in place lowers the score, but never fails the exam.
    ceiling = np.interp(
        shift_mm,
        [NEGLIGIBLE_MM, FLAGGED_RESIDUAL_MM, PREPARED_RESIDUAL_MM],
        [1, FLAG_BELOW, (FLAG_BELOW + FAILED_BELOW) / 2],
    )
    return Alignment(np.eye(4), False, shift_mm, min(match.agreement, float(ceiling)))


def _same_outline(first: Volume, second: Volume) -> bool:
    """Whether two masks were cut from one grid, around one shape. One may be cut short."""
    corner = np.rint(second.grid.to_indices(first.affine[:3, 3])).astype(int)
    box = tuple(slice(c, c + n) for c, n in zip(corner.tolist(), first.grid.shape, strict=True))
    if not second.grid.crop(box).matches(first.grid):
        return False
    starts, stops = np.maximum(corner, 0), np.minimum(corner + first.grid.shape, second.grid.shape)
    j, k = np.ix_(*(np.arange(starts[axis], stops[axis], RAY_STRIDE) for axis in (1, 2)))
    one, other = first.voxels[:, j - corner[1], k - corner[2]], second.voxels[:, j, k]
    gaps = np.abs(_ends(one) + corner[0] - _ends(other))[:, one.any(0) & other.any(0)]
    same = gaps * first.grid.spacing[0] <= SAME_OUTLINE_MM
    return bool(same.sum() > SAME_OUTLINE * same.size)


def _ends(rays: Mask) -> NDArray[np.intp]:
    return np.stack([rays.argmax(0), len(rays) - rays[::-1].argmax(0)])
