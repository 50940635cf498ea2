"""The random boxes of the paper's erasing and mixing, in a cubic patch."""

import itertools

import numpy as np

from genunet.imaging.volume import Box, within

ERASED_SHARE = (0.02, 0.15)
MAX_ERASED_STRETCH = 1.5
CUTOUT_SIDE = 1 / 3
MOSAIC_CROSSING = (0.3, 0.7)


def erase_box(side: int, rng: np.random.Generator) -> Box:
    """Of random volume and proportions, wholly inside the patch."""
    stretch = rng.uniform(-1, 1, 3) * np.log(MAX_ERASED_STRETCH)
    shares = np.cbrt(rng.uniform(*ERASED_SHARE)) * np.exp(stretch - stretch.mean())
    sides = np.rint(side * shares).astype(int)
    return tuple(map(slice, starts := rng.integers(side - sides + 1), starts + sides))


def cutout_box(side: int, rng: np.random.Generator) -> Box:
    return _cube(side, CUTOUT_SIDE, rng)


def cutmix_box(side: int, rng: np.random.Generator) -> Box:
    """A cube of any volume up to the patch's."""
    return _cube(side, np.cbrt(rng.random()), rng)


def mosaic_tiles(side: int, rng: np.random.Generator) -> list[Box]:
    """The eight boxes that meet in a random point."""
    crossing = np.rint(side * rng.uniform(*MOSAIC_CROSSING, 3)).astype(int)
    return list(itertools.product(*((slice(0, at), slice(at, side)) for at in crossing)))


def _cube(side: int, share: float, rng: np.random.Generator) -> Box:
    """Centered on any voxel, and cut off at the patch's faces."""
    width = round(side * share)
    starts = rng.integers(side, size=3) - width // 2
    return within(tuple(map(slice, starts, starts + width)), (side,) * 3)
