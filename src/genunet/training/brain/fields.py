"""Smoothing, random fields and look-ups on (x, y, z) tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def along_axes(volume: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    """Apply one (new, old) matrix to each of the last three axes."""
    first, second, third = matrices
    planes = second @ (volume @ third.T)
    return (first @ planes.flatten(-2)).unflatten(-1, planes.shape[-2:])


def blur(volume: Tensor, sigma: float) -> Tensor:
    return along_axes(volume, [_gaussian(n, n, sigma) for n in volume.shape[-3:]])


def random_field(shape: Sequence[int], grain: float, rng: np.random.Generator) -> Tensor:
    """Smooth noise whose deviation is about 1 and whose features are `grain` voxels wide."""
    knots = [int(n / grain) + 2 for n in shape]
    noise = torch.from_numpy(rng.standard_normal(knots, np.float32))
    return 3 * along_axes(noise, [_gaussian(n, k, 0.6) for n, k in zip(shape, knots, strict=True)])


def indices(shape: Sequence[int]) -> Tensor:
    """(x, y, z, 3): each voxel's own index."""
    sides = [torch.arange(n, dtype=torch.float32) for n in shape]
    return torch.stack(torch.meshgrid(*sides, indexing="ij"), -1)


def look_up(channels: Tensor, places: Tensor) -> Tensor:
    """Interpolate (channel, x, y, z) at (x, y, z, 3) indices; zero outside."""
    size = torch.tensor(channels.shape[1:])
    grid = ((2 * places + 1) / size - 1).flip(-1)
    return functional.grid_sample(channels[None].float(), grid[None], align_corners=False)[0]


def random_voxel(mask: Tensor, rng: np.random.Generator) -> Tensor:
    """The index of a true voxel, or of the middle one if there is none."""
    found = mask.nonzero()
    return (found[rng.integers(len(found))] if len(found) else torch.tensor(mask.shape) / 2).float()


def _gaussian(new: int, old: int, sigma: float) -> Tensor:
    distance = torch.linspace(0, old - 1, new)[:, None] - torch.arange(old)
    weights = (-0.5 * (distance / sigma) ** 2).softmax(1)
    return weights * (weights > 1e-5)  # denormal numbers are slow
