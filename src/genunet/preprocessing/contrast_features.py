"""Numbers that tell sequences apart: of each image alone, and of each pair."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.volume import Mask, Voxels

SAMPLES = 10_000
NEAR_MM = 3
DEPTHS_MM = (3, 7, 13, 22)
QUANTILES = (0.003, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.997)


@dataclass(frozen=True, eq=False)
class Samples:
    """One normalized image at the probe's points."""

    values: Voxels
    detail: Voxels  # how far each stands out from its neighbors
    busyness: Voxels  # how much they differ
    depth: NDArray[np.int_]  # how many of DEPTHS_MM it lies under the brain's surface
    covered: Mask  # away from where a scan that was cut short ends


class Probe:
    """Fixed points of one brain, at which all its images are sampled."""

    def __init__(self, brain: Mask, spacing_mm: float) -> None:
        points = np.random.default_rng(0).integers(brain.shape, size=(3 * SAMPLES, 3))
        points = points[brain[tuple(points.T)]][:SAMPLES]
        points = points[np.argsort(points[:, 2], kind="stable")]  # reads memory in order
        strides = np.cumprod([1, *brain.shape[:2]])
        self.places = points @ strides

        def around(mm: float) -> NDArray[np.intp]:
            reach = int(np.ceil(mm / spacing_mm))
            ends = [(points + way * reach).clip(0, np.array(brain.shape) - 1) for way in (1, -1)]
            return self.places + np.concatenate([((end - points) * strides).T for end in ends])

        flat = brain.ravel("F")
        self.neighbors = around(NEAR_MM)
        self.surroundings = np.vstack([self.places, around(DEPTHS_MM[1])])
        self.depth = np.cumprod([flat[around(mm)].all(0) for mm in DEPTHS_MM], axis=0).sum(0)

    def sample(self, normalized: Voxels, blind: Mask) -> Samples:
        flat = normalized.ravel("F")
        values = flat[self.places]
        steps = values - flat[self.neighbors]
        covered = blind.ravel("F")[self.surroundings].sum(0) == 0
        return Samples(values, steps.mean(0), np.abs(steps).mean(0), self.depth, covered)


def image_features(image: Samples) -> NDArray[np.float64]:
    """Intensities by depth, and fine detail: cortex, ventricles, sulci and vessels."""
    covered = image.covered
    inner = covered & (image.depth > 0)
    found = [_quantiles(image.values[inner]), _quantiles(image.detail[inner])]
    for depth in range(len(DEPTHS_MM) + 1):
        found.append(_quantiles(image.values[covered & (image.depth == depth)], QUANTILES[1:-1]))
    # Where fluid is bright, the busiest places are bright too.
    levels = np.digitize(image.busyness, _quantiles(image.busyness[inner], (0.3, 0.6, 0.9)))
    found += [_quantiles(image.values[inner & (levels == n)], (0.1, 0.5, 0.9)) for n in range(4)]
    return np.arcsinh(np.concatenate(found))


def pair_features(first: Samples, second: Samples) -> NDArray[np.float64]:
    """How alike they are, and what lights up in one alone, as contrast agent does."""
    found = []
    for least_depth in (1, 3):
        inner = first.covered & second.covered & (first.depth >= least_depth)
        for a, b in ((first.values, second.values), (first.detail, second.detail)):
            a, b = a[inner].astype(float), b[inner].astype(float)
            likeness = a @ b / max(np.sqrt((a @ a) * (b @ b)), 1e-9)
            found += [_quantiles(a - b), np.array([likeness, np.sinh(3 * likeness)])]
    return np.arcsinh(np.concatenate(found))


def _quantiles(values: Voxels, shares: tuple[float, ...] = QUANTILES) -> NDArray[np.float64]:
    if not len(values):
        return np.zeros(len(shares))
    return np.sort(values)[(np.array(shares) * len(values)).astype(int)].astype(float)
