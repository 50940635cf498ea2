"""Applying on the training device what chance decided on the host."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from genunet.imaging.resampling import overlap_weights
from genunet.imaging.volume import Box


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


def boxed(tensor: Tensor, box: Box) -> Tensor:
    """A view of this box of the last three axes."""
    slices, rows, columns = box
    return tensor[..., slices, rows, columns]


def span(chosen: NDArray[np.int_]) -> slice:
    """The samples from the first chosen to the last: a view, which one operation can change."""
    return slice(chosen[0], chosen[-1] + 1)
