"""Lines across one island of pixels. Its outline joins the midpoints of its outer pixel edges.

An island is given as the first and last pixel of each of its runs, and `pixel` holds, as rows,
the two steps from one pixel to the next in mm.
"""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.float64]  # (point, 2), in pixel indices

DIRECTIONS = 180  # the longest of these is within 0.004 % of the longest of all
PERPENDICULARS = 400

# Marching squares. In a cell of four pixels, bit 0 is (0, 0), then (1, 0), (0, 1) and (1, 1).
_MIDPOINTS = np.array([(0.5, 0), (0, 0.5), (1, 0.5), (0.5, 1)])
_JOINED = {1: (0, 1), 2: (0, 2), 3: (1, 2), 4: (1, 3), 5: (0, 3), 7: (2, 3)}
_JOINED |= {15 - cell: pair for cell, pair in _JOINED.items()} | {6: (0, 1), 9: (0, 2)}
_SEGMENTS = _MIDPOINTS[[_JOINED.get(cell, (0, 0)) for cell in range(16)]]


def spans(
    ends: NDArray[np.int_], starts: NDArray[np.int_], pixel: Pixels, directions: int
) -> NDArray[np.float64]:
    """The width in mm, by direction and island. `starts` says where each island's ends begin."""
    steps = _directions(directions) @ pixel.T
    heights = steps[:, :1] * ends[:, 0] + steps[:, 1:] * ends[:, 1]
    spread = np.maximum.reduceat(heights, starts, 1) - np.minimum.reduceat(heights, starts, 1)
    return spread + np.abs(steps).max(1, keepdims=True)


def longest_diameter(ends: NDArray[np.int_], pixel: Pixels) -> tuple[float, Pixels]:
    """Its length, and its two ends."""
    widths = spans(ends, np.zeros(1, int), pixel, DIRECTIONS)
    step = pixel @ _directions(DIRECTIONS)[widths.argmax()]
    heights = ends @ step
    to_edge = np.where(np.arange(2) == np.abs(step).argmax(), np.copysign(0.5, step), 0)
    line = np.array([ends[heights.argmin()] - to_edge, ends[heights.argmax()] + to_edge])
    return float(np.linalg.norm((line[1] - line[0]) @ pixel)), line


def longest_perpendicular(ends: NDArray[np.int_], pixel: Pixels, diameter: Pixels) -> Pixels:
    """The ends of the longest line at right angles, from its first crossing to its last."""
    x, y = (diameter[1] - diameter[0]) @ pixel
    # In these coordinates the lines to try are those where the first one is a whole number.
    turn = pixel @ np.array([[x, -y], [y, x]]) * PERPENDICULARS / (x * x + y * y)
    segments = ((_outline(ends) - diameter[0]) @ turn).round(9)
    segments = segments[segments[:, 0, 0] != segments[:, 1, 0]]
    first = np.ceil(segments[..., 0].min(1).clip(0)).astype(int)
    counts = np.floor(segments[..., 0].max(1).clip(max=PERPENDICULARS)).astype(int) - first + 1
    lines = np.arange(counts.sum()) + np.repeat(first + counts - counts.cumsum(), counts)
    (u0, v0), (u1, v1) = np.repeat(segments, counts, 0).transpose(1, 2, 0)
    crossings = v0 + (lines - u0) * (v1 - v0) / (u1 - u0)
    low, high = np.full(PERPENDICULARS + 1, np.inf), np.full(PERPENDICULARS + 1, -np.inf)
    np.minimum.at(low, lines, crossings)
    np.maximum.at(high, lines, crossings)
    longest = np.flatnonzero(high - low >= (high - low).max() - 1e-6)
    line = longest[len(longest) // 2]
    return np.array([[line, low[line]], [line, high[line]]]) @ np.linalg.inv(turn) + diameter[0]


def _outline(ends: NDArray[np.int_]) -> NDArray[np.float64]:
    """(segment, end, 2), in no order."""
    corner = ends.min(0) - 1
    i, j = (ends - corner).T
    toggles = np.zeros((i.max() + 2, j.max() + 2), np.int8)
    toggles[i[::2], j[::2]], toggles[i[1::2] + 1, j[1::2]] = 1, -1
    mask = toggles.cumsum(0, np.int8)
    cells = mask[:-1, :-1] + 2 * mask[1:, :-1] + 4 * mask[:-1, 1:] + 8 * mask[1:, 1:]
    places = np.argwhere(cells % 15)
    kinds = cells[tuple(places.T)]
    segments = _SEGMENTS[kinds]
    # Pixels that touch at a corner are connected, by a band with a second, opposite edge.
    bands = (kinds == 6) | (kinds == 9)
    origins = np.concatenate([places, places[bands]]) + corner
    return np.concatenate([segments, 1 - segments[bands]]) + origins[:, None]


@cache
def _directions(count: int) -> Pixels:
    angles = np.arange(count) * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])
