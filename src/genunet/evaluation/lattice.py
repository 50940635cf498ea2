"""Nearest neighbors on a lattice. Most lie a step or two away, where looking outruns a tree."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

REACH = 2  # steps along each axis
_STEPS = np.array(list(product(range(-REACH, REACH + 1), repeat=3)))


def nearest_close_by(
    sources: NDArray[np.intp], targets: NDArray[np.intp], spacing: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each source's distance to the nearest target, and that one's row; -1 if it is out of reach.

    Both are (n, 3) indices, none of them negative.
    """
    shape = np.maximum(sources.max(axis=0), targets.max(axis=0)) + 2 * REACH + 1
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    numbers = np.zeros(shape.prod(), np.int32)  # rows, counted from 1
    numbers[(targets + REACH) @ strides] = np.arange(1, len(targets) + 1)
    mm, reached = np.full(len(sources), np.inf), np.full(len(sources), -1)
    left, places = np.arange(len(sources)), (sources + REACH) @ strides
    lengths = np.linalg.norm(_STEPS * spacing, axis=1)
    # Past this length, a target out of reach could be the nearer one.
    for length in np.unique(lengths[lengths <= (REACH + 1) * spacing.min()]):
        found = np.zeros(len(left), np.int32)
        for step in _STEPS[lengths == length] @ strides:
            np.maximum(found, numbers[places + step], out=found)
        hit = found > 0
        mm[left[hit]], reached[left[hit]] = length, found[hit] - 1
        left, places = left[~hit], places[~hit]
    return mm, reached
