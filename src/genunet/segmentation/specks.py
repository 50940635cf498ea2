"""Removing stray specks without losing a real second lesion."""

import numpy as np

from genunet.imaging.labels import Labels
from genunet.imaging.volume import Voxels


def remove_specks(labels: Labels, whole: Voxels, voxel_mm3: float) -> tuple[float, ...]:
    return ()
