"""Where in a case a patch lies. All its spatial changes together make one placement."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from genunet.training.cases import Case
from genunet.training.data_settings import Augmentation, Data
from genunet.training.streams import Streams

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int_]

MAX_TILT_DEGREES = 30
MAX_SHIFT = 1 / 8  # of a patch's side
SCALE_RANGE = (0.75, 1.35)
WARP_MM = 5.0
WARP_KNOTS = 6
LEAST_LESION_MM3 = 50.0  # smaller pieces are mostly specks, and lesion-wise Dice ignores them


@dataclass(frozen=True)
class Placement:
    """The patch's voxel `v` shows the case at `matrix @ (v - (size - 1) / 2) + center`."""

    size: Ints
    matrix: Floats
    center: Floats
    warp: Floats | None = None  # (3, knot, knot, knot), added to those positions
    kept_side: int = 0  # 1 or -1 where one hemisphere stands for both

    def in_case(self, voxels: Floats) -> Floats:
        return (voxels - (self.size - 1) / 2) @ self.matrix.T + self.center

    def in_patch(self, positions: Floats) -> Floats:
        return (positions - self.center) @ np.linalg.inv(self.matrix).T + (self.size - 1) / 2


def place(case: Case, size: Ints, data: Data, chances: Augmentation, streams: Streams) -> Placement:
    def happens(change: str) -> bool:
        return bool(
            getattr(chances, change) and streams[change].random() < getattr(chances, change)
        )

    matrix = np.diag(np.where(streams["flip"].random(3) < chances.flip, -1.0, 1.0))
    if happens("turn_over"):  # some headers misname the axes
        matrix = matrix[streams["turn_over"].permutation(3)]
    if happens("rotate"):
        angles = streams["rotate"].uniform(-MAX_TILT_DEGREES, MAX_TILT_DEGREES, 3)
        matrix = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() @ matrix
    if happens("scale"):
        rng = streams["scale"]
        frame = np.exp(rng.uniform(*np.log(SCALE_RANGE)) + rng.normal(0, 0.05, 3)) * size.astype(
            float
        )
        matrix /= scale_factor(size, frame) if chances.scale_kind == "fit" else size / frame
    extent = size[np.abs(matrix).argmax(1)]  # along the case's axes
    # Voxel on voxel, so that a patch that is only flipped or shifted is not blurred.
    center = np.floor(_center(case, size.mean(), data, streams)) + (extent - 1) % 2 / 2
    if happens("translate"):
        center += np.rint(streams["translate"].uniform(-MAX_SHIFT, MAX_SHIFT, 3) * size)
    warp = None
    if happens("warp"):
        reach = WARP_MM / data.spacing_mm * streams["warp"].random()
        warp = streams["warp"].normal(0, reach, (3, *[WARP_KNOTS] * 3))
    kept_side = streams["mirror_hemisphere"].choice([-1, 1]) if happens("mirror_hemisphere") else 0
    return Placement(size, matrix, center, warp, kept_side)


def scale_factor(target: Ints, image: Floats) -> float:
    """The paper's Formula 1: the one factor by which the whole image just fits the target."""
    return float(np.min(target / image))


def _center(case: Case, side: float, data: Data, streams: Streams) -> Floats:
    rng = streams["center"]
    healthy, *tumor = case.facts["points"]
    present = [points for points in tumor if points]
    on_tumor = present and rng.random() < data.tumor_share
    points = present[rng.integers(len(present))] if on_tumor else healthy or present[0]
    point = points[rng.integers(len(points))]
    if on_tumor and streams["small_lesion"].random() < data.small_lesion_share:
        point = small_lesion_point(case, data.spacing_mm, streams["small_lesion"]) or point
    shape = np.array(case.shape)
    inset = np.minimum(0.4 * side, shape / 2)  # little of a patch is spent outside the head
    return np.clip(point + rng.uniform(-side / 4, side / 4, 3), inset, shape - inset)


def small_lesion_point(case: Case, spacing_mm: float, rng: np.random.Generator) -> list[int] | None:
    """A voxel of one region's piece. A piece half as wide is chosen twice as often."""
    regions = [
        [piece for piece in pieces if piece.voxels * spacing_mm**3 >= LEAST_LESION_MM3]
        for pieces in case.pieces
    ]
    if not (regions := [pieces for pieces in regions if pieces]):
        return None
    pieces = regions[rng.integers(len(regions))]
    odds = np.array([piece.voxels for piece in pieces]) ** (-1 / 3)
    return pieces[rng.choice(len(pieces), p=odds / odds.sum())].point
