"""The connected pieces of a mask."""

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from genunet.imaging.volume import Mask


def connected_pieces(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """Number the pieces from 1. Voxels that share only a corner are connected too."""
    numbers, count = scipy.ndimage.label(mask.T, np.ones((3, 3, 3), bool))  # in memory order
    return numbers.T, count
