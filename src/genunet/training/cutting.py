"""Cutting a placed patch from a case, touching only the voxels that it needs.

A patch that is only flipped or shifted is copied, a scaled one is interpolated axis by axis, and
only a turned or warped one is sampled point by point.
"""

import itertools
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from genunet.imaging.labels import CLASSES
from genunet.imaging.resampling import overlap_weights
from genunet.imaging.volume import Box, within
from genunet.training.placement import Floats, Ints, Placement
from genunet.training.tensors import boxed, smooth_field, to_device

CORNERS = np.array(list(itertools.product([False, True], repeat=3)))


def cut_patch(image: Tensor, labels: Tensor, tumor: Box, placement: Placement, out: Tensor) -> None:
    """Fill `out` with the sequences, then with each tissue's share. `tumor` holds all labels."""
    if placement.kept_side:  # gives two tumors, or none
        image, labels = (_mirrored(array, placement.kept_side) for array in (image, labels))
        tumor = (*tumor[:2], slice(0, labels.shape[2]))
    cutter = _Cutter(placement, out.device)
    sequences, target = out[: len(image)], out[len(image) :]
    whole = tuple(slice(0, side) for side in placement.size)
    sequences.copy_(cutter.cut(lambda box: _padded(image, box, out.device), whole))
    target[0], target[1:] = 1, 0
    window = cutter.window_on(tumor)
    if all(side.start < side.stop for side in window):
        shares = cutter.cut(lambda box: _tissues(_padded(labels[None], box, out.device)), window)
        boxed(target[1:], window).copy_(shares)
        boxed(target[0], window).sub_(shares.sum(0)).clamp_(min=0)


class _Cutter:
    def __init__(self, placement: Placement, device: torch.device) -> None:
        self.placement, self.device = placement, device
        self.reach, self.field = np.zeros(3), None
        if (warp := placement.warp) is not None:
            self.reach = np.abs(warp).max((1, 2, 3))
            self.field = smooth_field(to_device(warp, device), placement.size.tolist())

    def window_on(self, box: Box) -> Box:
        """The part of the patch that can show anything of this box of the case."""
        seen = self.placement.in_patch(_corners(box, 1 + self.reach))
        return within(_around(seen), tuple(self.placement.size))

    def cut(self, read: Callable[[Box], Tensor], window: Box) -> Tensor:
        """A window of the patch. `read` gives the channels in any box of the case."""
        matrix = self.placement.matrix
        corners = self.placement.in_case(_corners(window, 0))
        box = _around(np.concatenate([corners - self.reach, corners + self.reach]))
        source, first = read(box), corners[0] - [side.start for side in box]
        size = np.array([side.stop - side.start for side in window])
        if self.field is not None or np.count_nonzero(matrix) > 3:
            return self._sampled(source, first, size, window)
        axes = np.abs(matrix).argmax(0)  # the case's axis for each of the patch's
        source, steps = source.permute(0, *(axes + 1)), matrix[axes, range(3)]
        if (np.abs(steps) == 1).all():
            return source.flip((np.flatnonzero(steps < 0) + 1).tolist())
        for axis in range(3):
            places = first[axes[axis]] + steps[axis] * np.arange(size[axis])
            source = _interpolated(source, axis + 1, places)
        return source

    def _sampled(self, source: Tensor, first: Floats, size: Ints, window: Box) -> Tensor:
        slices, rows, columns = (
            np.outer(step, np.arange(count))
            for step, count in zip(self.placement.matrix.T, size, strict=True)
        )
        plane = to_device(rows[:, None, :, None] + columns[:, None, None, :], self.device)
        points = plane + to_device((slices + first[:, None])[..., None, None], self.device)
        if self.field is not None:
            points += boxed(self.field, window)
        return _trilinear(source, points)


def _trilinear(source: Tensor, points: Tensor) -> Tensor:
    """The source at indices that lie within it, from two samplings of its slices laid end to end.

    On a CPU, torch's 2D sampler is vectorized and its 3D one is not.
    """
    _, depth, height, width = source.shape
    below = points[0].floor()
    grid = points.new_empty((*below.shape, 2))  # the column, then the row, each from -1 to 1
    grid[..., 0] = (points[2] + 0.5).mul_(2 / width).sub_(1)
    grid[..., 1] = (below * height).add_(points[1]).add_(0.5).mul_(2 / (depth * height)).sub_(1)
    # Only a batch's members are shared among threads, so each slice of the result is made one.
    strips = source.flatten(1, 2).expand(len(grid), -1, -1, -1)
    lower = functional.grid_sample(strips, grid, align_corners=False)
    grid[..., 1] += 2 / depth
    upper = functional.grid_sample(strips, grid, align_corners=False)
    return lower.lerp_(upper, (points[0] - below)[:, None]).transpose(0, 1)


def _interpolated(source: Tensor, axis: int, places: Floats) -> Tensor:
    size, device = source.shape[axis], source.device
    if axis == 3:  # gathering single voxels is slower than multiplying
        return source @ to_device(overlap_weights(places, 1, size).T, device)
    lower = np.floor(places)
    below, above = (
        source.index_select(axis, to_device((lower + up).clip(0, size - 1), device).long())
        for up in (0, 1)
    )
    return below.lerp_(above, to_device(places - lower, device).view(-1, *[1] * (3 - axis)))


def _corners(box: Box, margin: Floats | float) -> Floats:
    first, last = np.array([(side.start, side.stop - 1) for side in box], float).T
    return np.where(CORNERS, last + margin, first - margin)


def _around(points: NDArray[np.float64]) -> Box:
    first, last = np.floor(points.min(0)), np.ceil(points.max(0))
    return tuple(slice(int(a), int(b) + 1) for a, b in zip(first, last, strict=True))


def _padded(array: Tensor, box: Box, device: torch.device) -> Tensor:
    """The box as float32 on the device, with zeros where it reaches outside the array."""
    shape = tuple(side.stop - side.start for side in box)
    whole = tuple(slice(-b.start, n - b.start) for b, n in zip(box, array.shape[1:], strict=True))
    part = array[:, *within(box, array.shape[1:])].to(device, non_blocking=True)
    if part.shape[1:] == shape:
        return part.float()
    padded = torch.zeros((len(array), *shape), device=device)
    padded[:, *within(whole, shape)] = part
    return padded


def _tissues(labels: Tensor) -> Tensor:
    masks = labels.new_empty((len(CLASSES) - 1, *labels.shape[1:]))
    for mask, tissue in zip(masks, CLASSES[1:], strict=True):
        torch.eq(labels[0], tissue.value, out=mask)
    return masks


def _mirrored(array: Tensor, kept_side: int) -> Tensor:
    half = array.shape[-1] // 2
    lost = slice(half) if kept_side > 0 else slice(-half, None)
    kept = slice(-half, None) if kept_side > 0 else slice(half)
    mirrored = array.clone()
    mirrored[..., lost] = array[..., kept].flip(-1)
    return mirrored
