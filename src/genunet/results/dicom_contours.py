"""Polygons that run along pixel edges, and so enclose exactly a mask's pixels and its area."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from genunet.imaging.volume import Mask, bounding_box

# Headings east, south, west and north, as steps in (row, column). The mask is on the right.
_HEADINGS = ((0, 1), (1, 0), (0, -1), (-1, 0))


def keyhole_contours(mask: Mask) -> list[NDArray[np.float64]]:
    """One polygon of (row, column) corners for each piece of a slice.

    A channel of no width joins each hole to the outside. Readers differ on whether a second
    contour inside the first is a hole, but every one of them leaves a keyhole open.
    """
    mask = np.pad(mask, 1)
    channels = _channels(mask)
    # Which edges leave each corner; corner (r, c) is the upper left one of pixel (r, c).
    above, before = np.roll(mask, 1, 0), np.roll(mask, 1, 1)
    leaving = (
        mask & ~above,
        (before & ~mask) | channels,
        np.roll(above & ~mask, 1, 1),
        np.roll((mask & ~before) | channels, 1, 0),
    )
    edges = {
        (row, column, heading)
        for heading, found in enumerate(leaving)
        for row, column in np.argwhere(found).tolist()
    }
    unused, contours = set(edges), []
    for edge in sorted(edges):
        if edge in unused:
            contours.append(np.array(_follow(edge, edges, unused)) - 1.5)
    return contours


def extent_of(slices: Mask) -> tuple[int, int]:
    """How many contours and pixel edges a stack of slices has, without tracing them."""
    if (box := bounding_box(slices)) is None:
        return 0, 0
    padded = np.pad(slices[box], 1)
    edges = sum(int(np.count_nonzero(np.diff(padded, axis=axis))) for axis in (1, 2))
    return sum(ndimage.label(plane)[1] for plane in padded), edges


def _channels(mask: Mask) -> Mask:
    """The pixels whose left edge is cut: those from each hole's first pixel up to open space."""
    spaces, count = ndimage.label(~mask, np.ones((3, 3)))
    channels = np.zeros_like(mask)
    if count == 1:
        return channels
    firsts = np.unique(spaces, return_index=True)[1][2:]  # past the mask and the outside
    for row, column in zip(*np.unravel_index(firsts, mask.shape), strict=True):
        while mask[row - 1, column - 1] and mask[row - 1, column]:
            row -= 1
            channels[row, column] = True
    return channels


def _follow(
    edge: tuple[int, int, int], edges: set[tuple[int, int, int]], unused: set[tuple[int, int, int]]
) -> list[tuple[int, int]]:
    """Walk round, turning right wherever there is a choice."""
    corners = []
    while edge in unused:
        unused.remove(edge)
        row, column, heading = edge
        row, column = row + _HEADINGS[heading][0], column + _HEADINGS[heading][1]
        for turn in (1, 0, 3):
            if (edge := (row, column, (heading + turn) % 4)) in edges:
                break
        if turn:
            corners.append((row, column))
    return corners
