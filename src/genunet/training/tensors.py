"""Bringing what chance decided on the host to the training device."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from genunet.imaging.resampling import overlap_weights


def to_device(values: NDArray[np.generic], device: torch.device) -> Tensor:
    """As float32, without waiting for the device."""
    return torch.from_numpy(np.array(values, np.float32, order="C")).to(device, non_blocking=True)


def smooth_field(knots: Tensor, size: Sequence[int]) -> Tensor:
    """Interpolate the last three axes linearly, with the outer knots on the corner voxels."""
    slices, rows, columns = (
        to_device(overlap_weights(np.linspace(0, count - 1, side), 1, count), knots.device)
        for count, side in zip(knots.shape[-3:], size, strict=True)
    )
    return (slices @ (rows @ knots @ columns.T).flatten(-2)).unflatten(-1, size[1:])


def span(chosen: NDArray[np.int_]) -> slice:
    """The samples from the first chosen to the last: a view, which one operation can change."""
    return slice(chosen[0], chosen[-1] + 1)
