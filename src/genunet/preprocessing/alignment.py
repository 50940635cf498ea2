"""Whether two sequences show the head in one position. Equal grids do not prove that."""

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Mask, Voxels

SAMPLES = 16_000
BINS = 16
NUDGE_MM = 4.0  # at the brain's edge, for a turn


class AlignmentProbe:
    """Mutual information peaks where images agree: if a nudge raises it, they are not aligned."""

    def __init__(self, fixed: Voxels, brain: Mask, spacing_mm: float) -> None:
        rng = np.random.default_rng(0)
        points = rng.integers(brain.shape, size=(4 * SAMPLES, 3))
        points = points[brain[tuple(points.T)]][:SAMPLES]
        self.fixed = _binned(fixed[tuple(points.T)])
        nudge = max(round(NUDGE_MM / spacing_mm), 1)
        arms = (points - points.mean(0)) * spacing_mm / 60
        moves = [move for axis in np.eye(3) for move in (axis, np.cross(axis, arms))]
        places = [points, *(points + way * nudge * move for move in moves for way in (1, -1))]
        self.places = np.stack(
            [
                np.ravel_multi_index(tuple(np.rint(p).astype(int).T), brain.shape, "clip", "F")
                for p in places
            ]
        )

    def peak(self, moving: Voxels) -> float:
        """The information in place over the most that any nudge gives; above 1 if aligned."""
        pairs = _binned(moving.ravel("F")[self.places]) * BINS + self.fixed
        in_place, *nudged = (_information(np.bincount(p, minlength=BINS**2)) for p in pairs)
        return in_place / max(*nudged, 1e-9)


def _binned(normalized: Voxels) -> NDArray[np.int_]:
    """Bin 0 is kept for what lies outside the brain."""
    bins = np.clip(normalized * 3 + BINS / 2, 1, BINS - 1).astype(int)
    return bins * (normalized != 0)


def _information(counts: NDArray[np.int_]) -> float:
    """Inside the brain only: a mask that both share would always agree with itself."""
    joint = counts.reshape(BINS, BINS)[1:, 1:] + 1e-9
    joint = joint / joint.sum()
    return float((joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum())
