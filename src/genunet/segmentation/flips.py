"""Averaging a network's answers over mirrored views, which steadies them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Channels: TypeAlias = NDArray[np.float32]  # (channel, slice, row, column)

FLIPS = ((1, 2), (1, 3), (2, 3))  # with the plain pass, each axis is mirrored in half of them


def average_over_flips(
    maps: Channels, predict: Callable[[Channels], Channels], image: Channels
) -> Channels:
    """`maps` is the answer to the plain image, and becomes the mean."""
    for axes in FLIPS:
        maps += np.flip(predict(np.ascontiguousarray(np.flip(image, axes))), axes)
    maps /= 1 + len(FLIPS)
    return maps
