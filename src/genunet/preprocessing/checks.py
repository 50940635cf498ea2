"""Faults in an exam that would give a wrong outline that looks right."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Mask, Voxels

SAME_IMAGE_CORRELATION = 0.995  # real T1 and T1ce pairs stay well below
LEAST_BRAIN_ML = 250
LEAST_COVERAGE, FULL_COVERAGE = 0.5, 0.93


def check_distinct(samples: Mapping[Sequence, Voxels]) -> None:
    """`samples` are each sequence's values at the same places in the brain."""
    for (a, first), (b, second) in combinations(samples.items(), 2):
        if np.corrcoef(first, second)[0, 1] > SAME_IMAGE_CORRELATION:
            raise InputError(f"duplicate sequence: the {a.display} and {b.display} are one image")


def check_brain_size(brain_ml: float) -> None:
    if brain_ml < LEAST_BRAIN_ML:
        raise InputError(
            f"the brain measures only {brain_ml:.0f} mL; is it cropped, or its voxel size wrong?"
        )


def coverage_warnings(masks: Mapping[Sequence, Mask], brain: Mask) -> list[str]:
    warnings, whole = [], np.count_nonzero(brain)
    for sequence, mask in masks.items():
        share = np.count_nonzero(mask) / whole
        finding = f"the {sequence.display} covers only {share:.0%} of the brain"
        if share < LEAST_COVERAGE:
            raise InputError(finding)
        if share < FULL_COVERAGE:
            warnings.append(f"{finding}; tumor beyond it may be missed")
    return warnings
