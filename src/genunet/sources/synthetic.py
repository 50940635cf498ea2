"""An exam drawn by code: a skull-stripped brain with a ring-enhancing tumor. It is no one's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.labels import Tissue
from genunet.imaging.resampling import resample, with_spacing
from genunet.imaging.volume import Grid, Volume, Voxels

NAME = "synthetic-demo"

FIELD_OF_VIEW_MM = np.array([160, 192, 152])
# Brightness in T1, T1ce, T2 and FLAIR.
WHITE = (520, 500, 330, 400)
GRAY = (390, 410, 470, 490)
FLUID = (140, 150, 1050, 110)
EDEMA = (390, 400, 730, 780)
RING = (370, 980, 620, 680)
NECROSIS = (240, 270, 950, 560)


@dataclass(frozen=True)
class Phantom:
    exam: Exam
    truth: Volume


@dataclass(frozen=True)
class Tumor:
    center_mm: tuple[float, float, float]
    size: float = 1.0  # scales its widths


def draw_exam(
    seed: int = 0,
    tumor_mm: tuple[float, float, float] | None = (31, 22, 14),
    spacing_mm: float = 1.0,
    tumor_size: float = 1.0,
    more_tumors: tuple[Tumor, ...] = (),
    deep_nuclei: bool = True,
) -> Phantom:
    """`tumor_mm` is the tumor's center: right of, before and above the brain's. None for none.

    One seed draws one brain, whatever its tumors.
    """
    rng = np.random.default_rng(seed)
    shape = tuple((FIELD_OF_VIEW_MM / spacing_mm).astype(int).tolist())
    affine = np.diag([spacing_mm] * 3 + [1.0])
    affine[:3, 3] = (spacing_mm - FIELD_OF_VIEW_MM) / 2
    grid = Grid(shape, affine)
    axes = np.ix_(*((np.arange(n) * spacing_mm + affine[i, 3]) for i, n in enumerate(shape)))
    x, y, z = (axis.astype(np.float32) for axis in axes)

    def radius(center: tuple[Voxels | float, ...], reach: tuple[float, ...]) -> Voxels:
        """1 on an ellipsoid's surface."""
        return np.sqrt(
            sum(((a - c) / r) ** 2 for a, c, r in zip((x, y, z), center, reach, strict=True))
        )

    def waves(size_mm: float) -> NDArray[np.float32]:
        coarse = with_spacing(grid.crop(tuple(slice(-16, n + 16) for n in shape)), size_mm)
        knots = Volume(rng.normal(size=coarse.shape), coarse.affine)
        return resample(resample(knots, with_spacing(coarse, size_mm / 2.5)), grid).voxels * 2

    head = radius((0, 0, 0), (68, 84, 62)) + 0.01 * waves(25)
    folds = np.abs(waves(11))
    depth = np.clip((head - 0.68) / 0.25, 0, 1)
    ventricles = radius((np.sign(x) * (8 + (y / 12) ** 2), -4, 10 - (y / 11) ** 2), (6, 33, 9))
    layers = [
        (GRAY, (head > 0.95) | (folds < 0.5 * depth) | ((np.abs(x) < 4) & (head > 0.5))),
        (GRAY, (radius((np.sign(x) * 19, 0, -8), (10, 20, 11)) < 1) & deep_nuclei),
        (FLUID, (folds < 0.11 * depth) | (ventricles < 1) | ((np.abs(x) < 1) & (head > 0.55))),
    ]
    truth = np.zeros(shape, np.uint8)
    for tumor in (*([] if tumor_mm is None else [Tumor(tumor_mm, tumor_size)]), *more_tumors):
        core = radius(tumor.center_mm, (16, 19, 16)) / tumor.size + 0.08 * waves(10)
        swelling = radius(tumor.center_mm, (25, 33, 26)) / tumor.size + 0.13 * waves(12)
        for tissue, look, where in (
            (Tissue.EDEMA, EDEMA, (swelling < 1) & (ventricles > 1) & (head < 0.95)),
            (Tissue.ENHANCING, RING, core < 1),
            (Tissue.CORE, NECROSIS, core + 0.08 * waves(6) < 0.66),
        ):
            layers.append((look, where))
            truth[where & (head < 1)] = tissue
    kind = np.zeros(shape, np.uint8)
    for index, (_, where) in enumerate(layers, 1):
        kind[where] = index
    looks = np.array([WHITE, *(look for look, _ in layers)], np.float32)
    volumes = {}
    for channel, sequence in enumerate(Sequence):
        voxels = looks[kind, channel] * (1 + 0.03 * waves(5))
        for axis in range(3):  # partial volume
            voxels = (np.roll(voxels, 1, axis) + 2 * voxels + np.roll(voxels, -1, axis)) / 4
        voxels += 12 * rng.standard_normal(shape, np.float32)
        volumes[sequence] = Volume((voxels.clip(min=20) * (head < 1)).astype(np.int16), affine)
    return Phantom(Exam(NAME, volumes), Volume(truth, affine))
