"""Cubic upsampling: the paper's Formulas 6 and 7, along each of three axes."""

from collections.abc import Sequence

import torch
from torch import Tensor


def cubic_kernel(x: Tensor, a: float) -> Tensor:
    """Formula 6, which is Keys' kernel."""
    x = x.abs()
    near = ((a + 2) * x - (a + 3)) * x * x + 1
    far = a * (((x - 5) * x + 8) * x - 4)
    return torch.where(x <= 1, near, torch.where(x < 2, far, 0.0))


def cubic_upsample(volume: Tensor, size: Sequence[int], a: float) -> Tensor:
    """Resize the last three axes. Voxels are cells, not points; the border repeats outward."""
    depth, height, width = (
        _weights(old, new, a, volume.device).to(volume.dtype)
        for old, new in zip(volume.shape[2:], size, strict=True)
    )
    planes = height @ (volume @ width.T)
    return (depth @ planes.flatten(3)).unflatten(3, planes.shape[3:])


def _weights(old: int, new: int, a: float, device: torch.device) -> Tensor:
    """The (new, old) matrix that resizes one axis."""
    positions = (torch.arange(new, device=device) + 0.5) * old / new - 0.5
    taps = torch.arange(-2, old + 2, device=device)
    sources = taps.clamp(0, old - 1)[:, None] == torch.arange(old, device=device)
    with torch.autocast(device.type, enabled=False):
        return cubic_kernel(positions[:, None] - taps, a) @ sources.float()
