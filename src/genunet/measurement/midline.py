"""The midline: the plane that best mirrors the brain's outer surface onto itself.

The skull holds that surface in place, so a tumor's mass effect does not move the plane.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Grid, Volume, Voxels
from genunet.preprocessing.registration.images import interpolate, nearest

Points: TypeAlias = NDArray[np.float64]  # (point, 3) or (3,), in mm

SAMPLING_MM = 4.0
BLUR_MM, BLUR_SIGMAS = 5.0, 2.5
TRIED_PLANES = 250  # about 9 degrees apart
ROUGH_POINTS, FINE_POINTS = 120, 800
MISS = 0.2  # in the blurred mask: what a point 2.5 mm off the surface differs by
RIVAL_DEGREES = 40
TURN_LIMIT_DEGREES = 45  # between the brain's right and the header's
# Planes that cross a whole brain in another direction have a mismatch above 0.35.
CLEAR_MISMATCH, WORST_MISMATCH = 0.25, 0.45
ONE_SIDED_CUT = 0.05  # share of the surface; past it, the center has left the midline


@dataclass(frozen=True, eq=False)
class Midline:
    normal: Points  # toward the patient's right
    point: Points
    mismatch: float  # the share of the surface that has no mirror image
    cut: float  # the share of the surface that is only the scan's edge


def coarse(brain: Volume) -> Volume:
    """Every few voxels of the mask, which is plenty for the brain's shape."""
    brain = brain.canonical()
    steps = np.maximum(np.rint(SAMPLING_MM / brain.grid.spacing), 1).astype(int)
    voxels = np.ascontiguousarray(brain.voxels[:: steps[0], :: steps[1], :: steps[2]] > 0)
    return Volume(voxels, (brain.affine @ np.diag([*steps, 1])).round(4))


def find_midline(brain: Volume, center: Points, field_of_view: Grid) -> Midline | None:
    """None unless one plane stands out, and faces the way that the header calls right."""
    surface = _Surface(brain, center, field_of_view)
    if len(surface.points) < ROUGH_POINTS:
        return None
    normals = _hemisphere(TRIED_PLANES)
    rough = surface.rough_mismatches(normals)
    normals = normals[rough.argsort(kind="stable")]
    least_cosine = np.cos(np.radians(TURN_LIMIT_DEGREES))
    best = surface.refine(normals[normals[:, 0] > least_cosine][0])
    is_round = np.median(rough) < MISS / 2  # every plane mirrors a ball
    lopsided = max(map(surface.cut_imbalance, (best.normal, np.eye(3)[0]))) > ONE_SIDED_CUT
    if is_round or lopsided or best.normal[0] < least_cosine or best.mismatch > WORST_MISMATCH:
        return None
    if best.mismatch < CLEAR_MISMATCH:
        return best
    rivals = normals[np.abs(normals @ best.normal) < np.cos(np.radians(RIVAL_DEGREES))]
    return best if best.mismatch < 0.9 * surface.refine(rivals[0]).mismatch else None


class _Surface:
    """Points on the brain's surface, from its center, and the blurred mask to test them in."""

    def __init__(self, brain: Volume, center: Points, field_of_view: Grid) -> None:
        self.center, self.field_of_view, margin = center, field_of_view, 4
        padded = np.pad(brain.voxels, margin)
        affine = brain.affine.copy()
        affine[:3, 3] = brain.grid.to_world(np.full(3, -margin)) - center
        self.blurred = Volume(_blurred(padded, BLUR_MM / brain.grid.spacing), affine)
        shell = np.flatnonzero(np.abs(self.blurred.voxels - 0.5) < 0.15)
        places = np.unravel_index(np.random.default_rng(0).permutation(shell)[:3000], padded.shape)
        self.shell = brain.grid.to_world(np.transpose(places) - margin) - center
        self.is_cut = ~self._is_seen(self.shell)
        self.points = self.shell[~self.is_cut][:FINE_POINTS]
        self.levels = self._levels_at(self.points)

    def cut_imbalance(self, normal: Points) -> float:
        """How much more of the surface the scan cuts off on one side of a plane."""
        return abs(float((self.is_cut * np.sign(self.shell @ normal)).mean()))

    def rough_mismatches(self, normals: Points) -> NDArray[np.float64]:
        points, levels = self.points[:ROUGH_POINTS], self.levels[:ROUGH_POINTS]
        mirrored = points - 2 * (normals @ points.T)[..., None] * normals[:, None]
        misses = np.abs(self._levels_at(mirrored, roughly=True) - levels)
        return _mean_of_seen(misses, self._is_seen(mirrored))

    def refine(self, normal: Points) -> Midline:
        """Gauss-Newton steps that give little weight to points with no mirror image."""
        offset, nudge = 0.0, np.array([0.01, 0.01, 0.5])
        for _ in range(12):
            tangents = np.linalg.svd(normal[None])[2][1:]
            normals = _unit(normal + np.r_[[[0, 0]], np.diag(nudge)[:, :2]] @ tangents)
            heights = normals @ self.points.T - (offset + np.r_[0, 0, 0, nudge[2]])[:, None]
            mirrored = self.points - 2 * heights[..., None] * normals[:, None]
            levels, seen = self._levels_at(mirrored), self._is_seen(mirrored[0])
            misses, slopes = levels[0] - self.levels, (levels[1:] - levels[0]).T
            weights = seen / (1 + (misses / MISS) ** 2)
            step = -nudge * np.linalg.lstsq(slopes * weights[:, None], misses * weights)[0]
            normal, offset = _unit(normal + step[:2] @ tangents), offset + step[2]
            if np.abs(step / nudge).max() < 0.1:
                break
        mismatch = float(_mean_of_seen(1 - weights, seen))
        return Midline(normal, self.center + offset * normal, mismatch, self.is_cut.mean())

    def _levels_at(self, points: Points, roughly: bool = False) -> NDArray[np.float64]:
        place = self.blurred, np.eye(4), np.moveaxis(points, -1, 0)
        return np.nan_to_num(nearest(*place) if roughly else interpolate(*place)[0], nan=0.0)

    def _is_seen(self, points: Points) -> NDArray[np.bool_]:
        """Where the scan ends, the mask's surface follows the slices and not the head."""
        grid = self.field_of_view
        middle = grid.to_world((np.array(grid.shape) - 1) / 2).round(3) - self.center
        reach = np.array(grid.shape) / 2 - SAMPLING_MM / grid.spacing
        i, j, k = np.abs(np.inner(np.linalg.inv(grid.affine[:3, :3]), points - middle))
        return np.asarray((i < reach[0]) & (j < reach[1]) & (k < reach[2]))


def _blurred(voxels: Voxels, sigmas: NDArray[np.float64]) -> Voxels:
    """A Gaussian filter. SciPy's takes too long to import."""
    for size, sigma in zip(voxels.shape, sigmas, strict=True):
        reach = int(BLUR_SIGMAS * sigma + 0.5)
        bell = np.exp(-((np.arange(-reach, reach + 1) / sigma) ** 2) / 2)
        weights = sum(np.eye(size, k=k) * w for k, w in enumerate(bell / bell.sum(), -reach))
        voxels = np.tensordot(voxels, weights, (0, 0))  # which moves that axis to the end
    return np.asfortranarray(voxels)


def _mean_of_seen(misses: NDArray[np.float64], seen: NDArray[np.bool_]) -> NDArray[np.float64]:
    """1, the worst, for a plane that mirrors most of the surface out of the scan."""
    share = seen.mean(-1)
    return np.where(share < 0.5, 1, (misses * seen).mean(-1) / share.clip(min=0.5))


def _hemisphere(count: int) -> Points:
    """Evenly spread directions: a spiral that turns by the golden angle."""
    x = 1 - np.arange(count) / count
    turn = np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([x, np.sqrt(1 - x**2) * np.cos(turn), np.sqrt(1 - x**2) * np.sin(turn)])


def _unit(vectors: Points) -> Points:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
