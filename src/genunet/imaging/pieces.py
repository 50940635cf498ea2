"""The connected pieces of a mask, found among its runs of voxels along the first axis.

SciPy's labeling would do, but importing it takes a tenth of a prepared exam's time.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Mask

# The later rows that a row touches, as steps in (j, k). Sharing a corner is touching.
WITHIN_A_SLICE = ((1, 0),)
ALL_AROUND = ((1, 0), (-1, 1), (0, 1), (1, 1))


def connected_pieces(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """Number the pieces from 1. Voxels that share only a corner are connected too."""
    runs = Runs(mask)
    pieces = runs.pieces(ALL_AROUND)
    numbers = np.zeros(mask.shape, np.int32, order="F")
    numbers.T[mask.T] = np.repeat(pieces + 1, runs.stops - runs.starts)
    return numbers, int(pieces.max(initial=-1)) + 1


class Runs:
    """In memory order, as positions in a mask that has gained an empty voxel and row."""

    def __init__(self, mask: Mask) -> None:
        self._shape = (mask.shape[2], mask.shape[1] + 1, mask.shape[0] + 1)
        flat = np.zeros(1 + np.prod(self._shape), bool)
        flat[1:].reshape(self._shape)[:, :-1, :-1] = mask.T
        changes = np.flatnonzero(flat[1:] != flat[:-1])
        self.starts, self.stops = changes.reshape(-1, 2).T.copy()

    def table(self) -> NDArray[np.intp]:
        """A row for each run: its k, its j, and its first and last i."""
        k, j, i = np.unravel_index(self.starts, self._shape)
        return np.column_stack([k, j, i, i + self.stops - self.starts - 1])

    def pieces(self, touching: Iterable[tuple[int, int]]) -> NDArray[np.int32]:
        """Each run's piece, numbered from 0 in the order of their first voxels."""
        firsts = np.arange(len(self.starts), dtype=np.int32)
        for j, k in touching:
            firsts = _joined(firsts, *self._pairs((k * self._shape[1] + j) * self._shape[2]))
        return (np.cumsum(firsts == np.arange(len(firsts)), dtype=np.int32) - 1)[firsts]

    def _pairs(self, shift: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each run with each that it would touch if it were shifted."""
        low = np.searchsorted(self.stops, self.starts + shift)
        counts = np.searchsorted(self.starts, self.stops + shift, "right") - low
        runs = np.repeat(np.arange(len(low)), counts)
        return runs, np.arange(len(runs)) + (low + counts - counts.cumsum())[runs]


def _joined(
    firsts: NDArray[np.int32], one: NDArray[np.integer], other: NDArray[np.integer]
) -> NDArray[np.int32]:
    """Union-find on all pairs at once. Before and after, a run points to its piece's first."""
    while (apart := (one := firsts[one]) != (other := firsts[other])).any():
        one, other = one[apart], other[apart]
        np.minimum.at(firsts, np.maximum(one, other), np.minimum(one, other))
        while ((further := firsts[firsts]) != firsts).any():
            firsts = further
    return firsts
