import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest
from evaluation.masks import (
    blobs,
    grid_of,
    lesion_scores_in,
    library_surface_scores,
    plain_lesion_scores,
    tumor,
)
from scipy.spatial.distance import cdist
from surface_distance.lookup_tables import create_table_neighbour_code_to_surface_area

from genunet.evaluation.overlap import dice
from genunet.evaluation.scores import Outcome, score_labels, score_region
from genunet.evaluation.surfaces import Distances, Surface
from genunet.evaluation.surfels import surfel_areas
from genunet.imaging.volume import Volume

SPACINGS = [(1.0, 1.0, 1.0), (0.5, 0.75, 3.0), (1.25, 2.0, 0.875)]


def score(prediction, reference, spacing=(1, 1, 1), tolerance_mm=1.0):
    return score_region(prediction, reference, grid_of(reference, spacing), tolerance_mm)


def boxes(*slices, shape=(40, 20, 20)):
    mask = np.zeros(shape, bool)
    for box in slices:
        mask[box] = True
    return mask


@pytest.mark.parametrize("spacing", SPACINGS)
def test_surfel_areas_equal_the_librarys(spacing):
    mirrored = [int(f"{code:08b}"[::-1], 2) for code in range(256)]  # it numbers bits the other way
    expected = create_table_neighbour_code_to_surface_area(spacing)[mirrored]
    np.testing.assert_allclose(surfel_areas(np.array(spacing)), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(18))
def test_surface_scores_equal_the_librarys(seed):
    rng = np.random.default_rng(seed)
    masks = [blobs(rng, (19, 23, 17), rng.uniform(0.01, 0.7), rng.uniform(0, 3)) for _ in range(2)]
    spacing, tolerance_mm = SPACINGS[seed % 3], float(rng.choice([0, 1, 2]))
    scores = score(*masks, spacing, tolerance_mm)
    expected = library_surface_scores(*masks, spacing, tolerance_mm)
    assert (scores.hd95_mm, scores.surface_dice) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(24))
def test_lesion_scores_equal_the_plain_rule(seed):
    rng = np.random.default_rng(seed)
    shape, spacing = (48, 40, 32), SPACINGS[seed % 3]
    reference = blobs(rng, shape, 0.012, 2.2)
    prediction = np.roll(reference, rng.integers(4), 1) & blobs(rng, shape, 0.7, 4)
    prediction |= blobs(rng, shape, rng.choice([0.002, 0.02, 0.15]), rng.uniform(0.5, 3))
    assert lesion_scores_in(score(prediction, reference, spacing)) == pytest.approx(
        plain_lesion_scores(prediction, reference, spacing)
    )


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("share", [0.004, 0.05])
def test_each_distance_equals_a_search_of_all_points(spacing, share):
    masks = np.random.default_rng(0).random((2, 14, 15, 16)) < share
    source, target = (Surface.of(mask, np.array(spacing)) for mask in masks)
    every = cdist(source.corners * spacing, target.corners * spacing)
    found = Distances.between(source, target)
    np.testing.assert_allclose(found.mm, every.min(axis=1))
    np.testing.assert_allclose(found.mm, every[np.arange(len(every)), found.reached])


def test_one_stray_voxel_halves_the_lesion_score():
    lesion = np.s_[2:8, 2:8, 2:8]
    scores = score(boxes(lesion, np.s_[30, 5, 5]), boxes(lesion))
    assert lesion_scores_in(scores) == (0.5, 187, 1, 0, 1)


@pytest.mark.parametrize("spacing", [1, 1.0001])
@pytest.mark.parametrize(("extra", "missed"), [(np.s_[0:0], 0), (np.s_[7, 2, 2], 1)])
def test_a_lesion_counts_from_above_50_mm3(spacing, extra, missed):
    scores = score(boxes(), boxes(np.s_[2:7, 2:7, 2:4], extra), (spacing,) * 3)
    assert (scores.missed_lesions, scores.lesion_dice) == (missed, 1 - missed)


@pytest.mark.parametrize(("gap", "lesions"), [(6, 1), (7, 2)])
def test_near_pieces_are_one_lesion(gap, lesions):
    reference = boxes(np.s_[0:5, :5, :5], np.s_[5 + gap : 10 + gap, :5, :5])
    assert score(reference, reference).found_lesions == lesions


def test_tens_of_thousands_of_specks_are_each_a_false_lesion():
    reference = boxes(np.s_[:10, :10, :10], shape=(90, 70, 70))
    prediction = reference.copy()
    prediction[20::2, ::2, ::2] = True
    scores = score(prediction, reference)
    assert scores.false_lesions == 35**3
    assert scores.lesion_dice == pytest.approx(1 / (35**3 + 1))


@pytest.mark.parametrize(
    ("predicted", "true", "outcome", "ratio", "distances"),
    [
        (False, False, Outcome.BOTH_EMPTY, 1, (0, 0)),
        (False, True, Outcome.MISS, 0, (373.13, 374)),
        (True, False, Outcome.FALSE_ALARM, 0, (373.13, 374)),
    ],
)
def test_empty_masks(predicted, true, outcome, ratio, distances):
    prediction, reference = np.full((5, 5, 5), predicted), np.full((5, 5, 5), true)
    s = score(prediction, reference)
    assert s.outcome is outcome
    assert {s.dice, s.surface_dice, s.sensitivity, s.precision, s.iou, s.lesion_dice} == {ratio}
    assert (s.hd95_mm, s.lesion_hd95_mm) == distances
    assert dice(prediction, reference) == ratio


@pytest.mark.parametrize("enhancing", [3, 1])
def test_paper_scores_follow_its_formulas(enhancing):
    prediction, reference = tumor(shift=2), tumor(enhancing=enhancing)
    prediction[20:, :3] = 2
    pairs = [(prediction == value, reference == value) for value in range(4)]
    predicted, true = prediction > 0, reference > 0
    expected = (
        np.mean(prediction == reference),
        np.mean([p[r].mean() for p, r in pairs if r.any()]),
        (predicted & true).sum() / (predicted | true).sum(),
        np.mean([(p & r).sum() / (p | r).sum() for p, r in pairs]),
        true[predicted].mean(),
        predicted[true].mean(),
    )
    paper = score_labels(prediction, Volume(reference, np.eye(4))).paper
    assert astuple(paper) == pytest.approx(expected)


def test_dice_refuses_shapes_that_would_broadcast():
    with pytest.raises(ValueError, match="shapes"):
        dice(np.ones((4, 4, 1), bool), np.ones((4, 4, 4), bool))


def test_dice_needs_neither_scipy_nor_matplotlib():
    code = "import sys; sys.modules.update(scipy=None, matplotlib=None); "
    code += "import genunet.evaluation.overlap"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
