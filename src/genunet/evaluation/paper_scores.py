"""The scores of the GenU-Net++ paper (its Formulas 11 to 15)."""

from dataclasses import dataclass

import numpy as np

from genunet.evaluation.overlap import Overlap
from genunet.imaging.labels import Labels, Tissue


@dataclass(frozen=True)
class PaperScores:
    pa: float
    mpa: float
    iou: float
    miou: float
    p: float
    r: float


WORST_PAPER_SCORES = PaperScores(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def score_as_paper(prediction: Labels, reference: Labels, voxel_count: int) -> PaperScores:
    """The labels may be cropped from a grid of `voxel_count` voxels whose rest is background."""
    classes = len(Tissue)  # undivided tumor is a class of its own, which no reference has
    pairs = reference * np.uint8(classes) + prediction
    confusion = np.bincount(pairs[pairs > 0], minlength=classes**2).reshape(classes, classes)
    confusion[0, 0] = voxel_count - confusion.sum()
    correct, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    union = true + predicted - correct
    tumor = Overlap(int(confusion[1:, 1:].sum()), int(predicted[1:].sum()), int(true[1:].sum()))
    return PaperScores(
        pa=float(correct.sum() / voxel_count),
        mpa=float(np.mean(correct[true > 0] / true[true > 0])),
        iou=tumor.iou,
        miou=float(np.mean(correct[union > 0] / union[union > 0])),
        p=tumor.precision,
        r=tumor.sensitivity,
    )
