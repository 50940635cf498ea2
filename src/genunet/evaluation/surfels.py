"""The area of the marching-cubes surface in a cell of 2 x 2 x 2 voxels, for all 256 fillings.

Bit n of a cell's code says whether the voxel at CORNERS[n] is inside the mask.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Corner: TypeAlias = tuple[int, ...]
Edge: TypeAlias = tuple[Corner, Corner]  # from the corner inside to the one outside
Vectors: TypeAlias = NDArray[np.float64]  # (n, 3)

CORNERS: list[Corner] = list(product((0, 1), repeat=3))
MOST_TRIANGLES = 4


def surfel_areas(spacing: NDArray[np.float64]) -> NDArray[np.float64]:
    """The area in mm2, by cell code."""
    face_areas = spacing.prod() / spacing
    return np.linalg.norm(_area_vectors() * face_areas, axis=2).sum(axis=1)


@cache
def _area_vectors() -> NDArray[np.float64]:
    """(code, triangle, axis): each triangle's normal in a unit cell, as long as its area."""
    table = np.zeros((256, MOST_TRIANGLES, 3))
    for code in range(1, 255):
        # The surface wraps whichever side has fewer corners.
        side = code.bit_count() <= 4
        inside = {corner for bit, corner in enumerate(CORNERS) if bool(code >> bit & 1) == side}
        vectors = np.concatenate([_triangles(outline) for outline in _outlines(inside)])
        table[code, : len(vectors)] = vectors
    return table


def _outlines(inside: set[Corner]) -> Iterator[Vectors]:
    """The closed polygons through the midpoints of the edges that the surface cuts."""
    cut = [(a, b) for a in sorted(inside) for b in CORNERS if b not in inside and _steps(a, b) == 1]
    while cut:
        outline = [cut.pop()]
        while following := next((edge for edge in cut if _joined(outline[-1], edge, inside)), None):
            cut.remove(following)
            outline.append(following)
        yield np.mean(outline, axis=1)


def _steps(a: Corner, b: Corner) -> int:
    return sum(x != y for x, y in zip(a, b, strict=True))


def _joined(first: Edge, second: Edge, inside: set[Corner]) -> bool:
    """Whether the surface runs from one edge to the other across a face of the cell."""
    for axis in range(3):
        if len({corner[axis] for corner in (*first, *second)}) == 1:
            on_face = sum(corner[axis] == first[0][axis] for corner in inside)
            # Two corners alone on a face's diagonal are cut off one by one.
            return not (on_face == 2 and _steps(first[0], second[0]) == 2)
    return False


def _triangles(outline: Vectors) -> Vectors:
    """A bent polygon splits in several ways; the customary cases are those of the largest area."""
    splits = outline[np.array(_splits(tuple(range(len(outline)))))]
    a, b, c = np.moveaxis(splits, 2, 0)
    vectors = np.cross(b - a, c - a) / 2
    return vectors[np.linalg.norm(vectors, axis=2).sum(axis=1).argmax()]


@cache
def _splits(polygon: tuple[int, ...]) -> list[list[tuple[int, int, int]]]:
    """Every way to split a polygon into triangles."""
    if len(polygon) < 3:
        return [[]]
    return [
        [*before, (polygon[0], polygon[apex], polygon[-1]), *after]
        for apex in range(1, len(polygon) - 1)
        for before, after in product(_splits(polygon[: apex + 1]), _splits(polygon[apex:]))
    ]
