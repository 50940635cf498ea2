"""Every score of one case."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from genunet.evaluation import conventions
from genunet.evaluation.lesions import score_lesions
from genunet.evaluation.overlap import Overlap
from genunet.evaluation.paper_scores import WORST_PAPER_SCORES, PaperScores, score_as_paper
from genunet.evaluation.surfaces import Distances, Surface, hd95, surface_dice
from genunet.imaging.labels import Labels, Region
from genunet.imaging.volume import Grid, Mask, Volume, Voxels, bounding_box


class Outcome(StrEnum):
    OVERLAP = "overlap"
    MISS = "miss"  # no voxel of the reference's region was found, or there is no prediction
    FALSE_ALARM = "false_alarm"  # only the prediction has the region
    BOTH_EMPTY = "both_empty"
    NOT_ASSESSABLE = "not_assessable"  # the exam lacked the sequences for it


@dataclass(frozen=True)
class RegionScores:
    outcome: Outcome
    dice: float
    hd95_mm: float
    surface_dice: float
    sensitivity: float
    precision: float
    iou: float
    lesion_dice: float
    lesion_hd95_mm: float
    found_lesions: int
    missed_lesions: int
    false_lesions: int
    predicted_ml: float
    reference_ml: float


@dataclass(frozen=True)
class Scores:
    regions: Mapping[Region, RegionScores]
    paper: PaperScores


def score_labels(
    prediction: Labels,
    reference: Volume,
    tolerance_mm: float = conventions.DEFAULT_TOLERANCE_MM,
    assessable: Collection[Region] = tuple(Region),
) -> Scores:
    """Score `Tissue` labels that lie on the reference's grid."""
    predicted, true = _cropped(prediction, reference.voxels)
    regions = {}
    for region in Region:
        found = region.mask(predicted) & (region in assessable)
        scores = score_region(found, region.mask(true), reference.grid, tolerance_mm)
        regions[region] = scores if region in assessable else _worst(scores, Outcome.NOT_ASSESSABLE)
    return Scores(regions, score_as_paper(predicted, true, reference.voxels.size))


def score_without_prediction(reference: Volume) -> Scores:
    empty = score_labels(np.zeros_like(reference.voxels), reference)
    regions = {region: _worst(scores, Outcome.MISS) for region, scores in empty.regions.items()}
    return Scores(regions, WORST_PAPER_SCORES)


def _worst(scores: RegionScores, outcome: Outcome) -> RegionScores:
    """Worse than an empty prediction, which is right wherever the reference lacks a region."""
    return replace(
        scores,
        outcome=outcome,
        dice=0.0,
        hd95_mm=conventions.HD95_OF_A_MISS_MM,
        surface_dice=0.0,
        sensitivity=0.0,
        precision=0.0,
        iou=0.0,
        lesion_dice=0.0,
        lesion_hd95_mm=conventions.LESION_HD95_OF_A_MISS_MM,
    )


def score_region(
    prediction: Mask, reference: Mask, grid: Grid, tolerance_mm: float
) -> RegionScores:
    """Only the size of the grid's voxels matters, so the masks may be cropped from it."""
    prediction, reference = _cropped(prediction, reference)
    overlap = Overlap.of(prediction, reference)
    outcome = _outcome(overlap)
    distances = None
    if overlap.predicted and overlap.true:
        predicted, true = Surface.of(prediction, grid.spacing), Surface.of(reference, grid.spacing)
        distances = Distances.between(predicted, true), Distances.between(true, predicted)
        hd95_mm, near_share = hd95(*distances), surface_dice(*distances, tolerance_mm)
    elif outcome is Outcome.BOTH_EMPTY:
        hd95_mm, near_share = 0.0, 1.0
    else:
        hd95_mm, near_share = conventions.HD95_OF_A_MISS_MM, 0.0
    lesions = score_lesions(prediction, reference, grid.voxel_mm3, distances)
    return RegionScores(
        outcome=outcome,
        dice=overlap.dice,
        hd95_mm=hd95_mm,
        surface_dice=near_share,
        sensitivity=overlap.sensitivity,
        precision=overlap.precision,
        iou=overlap.iou,
        lesion_dice=lesions.dice,
        lesion_hd95_mm=lesions.hd95_mm,
        found_lesions=lesions.found,
        missed_lesions=lesions.missed,
        false_lesions=lesions.false,
        predicted_ml=overlap.predicted * grid.voxel_mm3 / 1000,
        reference_ml=overlap.true * grid.voxel_mm3 / 1000,
    )


def _outcome(overlap: Overlap) -> Outcome:
    if overlap.true:
        return Outcome.OVERLAP if overlap.shared else Outcome.MISS
    return Outcome.FALSE_ALARM if overlap.predicted else Outcome.BOTH_EMPTY


def _cropped(first: Voxels, second: Voxels) -> tuple[Voxels, Voxels]:
    """Both within the box around everything in either, in the memory order that SciPy likes."""
    box = bounding_box(np.logical_or(first, second)) or (slice(0, 1),) * 3
    return np.ascontiguousarray(first[box]), np.ascontiguousarray(second[box])
