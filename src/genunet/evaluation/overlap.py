"""Scores from counts of voxels."""

from dataclasses import dataclass

import numpy as np

from genunet.imaging.volume import Mask


@dataclass(frozen=True)
class Overlap:
    """Voxel counts. Where a ratio has nothing to count, it is 1 if both masks are empty, else 0."""

    shared: int
    predicted: int
    true: int

    @classmethod
    def of(cls, prediction: Mask, reference: Mask) -> "Overlap":
        if prediction.shape != reference.shape:
            raise ValueError(f"masks of shapes {prediction.shape} and {reference.shape} differ")
        masks = (np.logical_and(prediction, reference), prediction, reference)
        return cls(*(int(np.count_nonzero(mask)) for mask in masks))

    @property
    def dice(self) -> float:
        return self._ratio(2 * self.shared, self.predicted + self.true)

    @property
    def iou(self) -> float:
        return self._ratio(self.shared, self.predicted + self.true - self.shared)

    @property
    def sensitivity(self) -> float:
        return self._ratio(self.shared, self.true)

    @property
    def precision(self) -> float:
        return self._ratio(self.shared, self.predicted)

    def _ratio(self, part: int, whole: int) -> float:
        return part / whole if whole else float(self.predicted == self.true == 0)


def dice(prediction: Mask, reference: Mask) -> float:
    """1 where both masks are empty."""
    return Overlap.of(prediction, reference).dice
