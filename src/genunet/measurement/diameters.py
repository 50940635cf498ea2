"""The longest diameter in any axial slice, and the longest perpendicular to it in that slice."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.pieces import WITHIN_A_SLICE, Runs
from genunet.imaging.volume import Grid, Volume
from genunet.measurement.chords import Pixels, longest_diameter, longest_perpendicular, spans

Point: TypeAlias = tuple[float, ...]  # in the scan's world, RAS+

ROUGH_DIRECTIONS = 12


@dataclass(frozen=True)
class Diameters:
    longest_mm: float
    perpendicular_mm: float
    longest_ends_mm: tuple[Point, ...]
    perpendicular_ends_mm: tuple[Point, ...]


def world_point(grid: Grid, indices: NDArray[np.float64], decimals: int) -> Point:
    # Rounded twice, so that float32 noise in a header does not decide which way a half goes.
    return tuple((grid.to_world(indices).round(3).round(decimals) + 0.0).tolist())


def axial_diameters(mask: Volume, lesions: NDArray[np.int32]) -> dict[int, Diameters]:
    """By lesion number, for a canonical mask. A line never joins two islands of a slice."""
    islands = _Islands(mask)
    owners = lesions.T[tuple(islands.firsts.T)]
    # An island's true diameter exceeds its rough one by no more than this factor.
    slack = 1.0001 / np.cos(np.pi / 2 / ROUGH_DIRECTIONS)
    widest = np.zeros(owners.max(initial=0) + 1)
    np.maximum.at(widest, owners, islands.rough_diameters)
    best: dict[int, tuple[tuple[float, int], int, Pixels]] = {}
    for island in np.flatnonzero(islands.rough_diameters * slack >= widest[owners]).tolist():
        length, ends = longest_diameter(islands.run_ends(island), islands.pixel)
        rank, owner = (round(length, 3), islands.areas[island]), int(owners[island])
        if owner not in best or rank > best[owner][0]:
            best[owner] = (rank, island, ends)
    return {owner: islands.measure(island, ends) for owner, (_, island, ends) in best.items()}


class _Islands:
    """The connected pieces within each slice, as runs of pixels along the first axis."""

    def __init__(self, mask: Volume) -> None:
        self.grid = mask.grid
        steps = mask.affine[:3, :2]
        # Rows: a pixel's two steps in mm, laid flat. Rounded so that axis order breaks no tie.
        self.pixel = np.linalg.cholesky((steps.T @ steps).round(5)).astype(np.float64)
        found = Runs(mask.voxels)
        members = found.pieces(WITHIN_A_SLICE)
        order = np.argsort(members, kind="stable")
        runs = found.table()[order]
        starts = np.searchsorted(members[order], np.arange(members.max(initial=-1) + 1))
        self.firsts = runs[starts, :3]
        self.areas = np.add.reduceat(runs[:, 3] - runs[:, 2] + 1, starts)
        self._ends = runs[:, [2, 1, 3, 1]].reshape(-1, 2)
        self._bounds = 2 * np.r_[starts, len(runs)]
        self.rough_diameters = spans(self._ends, 2 * starts, self.pixel, ROUGH_DIRECTIONS).max(0)

    def run_ends(self, island: int) -> NDArray[np.int_]:
        return self._ends[self._bounds[island] : self._bounds[island + 1]]

    def measure(self, island: int, longest: Pixels) -> Diameters:
        lines = (longest, longest_perpendicular(self.run_ends(island), self.pixel, longest))
        lengths = [round(float(np.linalg.norm((b - a) @ self.pixel)), 1) for a, b in lines]
        k = self.firsts[island, 0]
        ends = [tuple(world_point(self.grid, np.array([*e, k]), 2) for e in line) for line in lines]
        return Diameters(lengths[0], lengths[1], ends[0], ends[1])
