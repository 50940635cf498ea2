from dataclasses import asdict

import numpy as np
import pytest
import torch
from evaluation.masks import lesion_scores_in, library_surface_scores, plain_lesion_scores
from monai import metrics
from scipy import ndimage

from genunet.evaluation import evaluate
from genunet.evaluation.scores import score_labels
from genunet.imaging.labels import Region
from genunet.imaging.volume import bounding_box
from genunet.sources.label_files import label_files


@pytest.fixture(
    scope="module", params=["BraTS-SSA-00047-000", "Brats18_TCIA10_639_1", "BraTS2021_00009"]
)
def scored(request, validation):
    """Real labels, a turned and damaged copy of them, and its scores."""
    [file] = label_files(validation.rglob(f"{request.param}?seg.nii.gz"))
    whole = file.read()
    truth = whole.crop(bounding_box(whole.voxels > 0, margin=6))
    prediction = ndimage.rotate(truth.voxels, 9, reshape=False, order=0)
    prediction[:, :, prediction.shape[2] // 2] = 0
    prediction[:2, :2, :2] = 3
    return prediction, truth.voxels, score_labels(prediction, truth)


@pytest.mark.parametrize("region", Region)
def test_surface_and_lesion_scores_agree_with_the_references(scored, region):
    masks, scores = [region.mask(labels) for labels in scored[:2]], scored[2].regions[region]
    expected = library_surface_scores(*masks, (1, 1, 1))
    assert (scores.hd95_mm, scores.surface_dice) == pytest.approx(expected)
    assert lesion_scores_in(scores) == pytest.approx(plain_lesion_scores(*masks, (1, 1, 1)))


def test_overlap_agrees_with_monai(scored):
    masks = [
        torch.tensor(np.array([[r.mask(labels) for r in Region]])).float() for labels in scored[:2]
    ]
    confusion = metrics.get_confusion_matrix(*masks)
    expected = {
        "dice": metrics.compute_dice(*masks),
        "iou": metrics.compute_iou(*masks),
        "sensitivity": metrics.compute_confusion_matrix_metric("sensitivity", confusion),
        "precision": metrics.compute_confusion_matrix_metric("precision", confusion),
    }
    for key, values in expected.items():
        ours = [getattr(scores, key) for scores in scored[2].regions.values()]
        assert ours == pytest.approx(values[0].tolist(), rel=1e-5)


def test_a_mixed_tree_scores_perfectly_against_itself_and_shows_its_groups(validation):
    evaluation = evaluate(validation, validation)
    sizes = {
        column: {group: summary.cases for group, summary in groups.items()}
        for column, groups in evaluation.groups.items()
    }
    assert sizes == {
        "grade": {"HGG": 6, "LGG": 1, "(unknown)": 7},
        "collection": {"BraTS-SSA": 4, "BraTS2018": 7, "BraTS2021": 3},
    }
    for scores in evaluation.summary.regions.values():
        assert {key: estimate.mean for key, estimate in scores.items()} == {
            key: 0 if key.endswith("_mm") else 1 for key in scores
        }


def test_original_files_match_their_unpacked_copies(data, validation):
    evaluation = evaluate(validation, data / "original", groups=data / "brats" / "cases.csv")
    assert len(evaluation.without_reference) == 12
    assert list(evaluation.groups["collection"]) == ["BraTS2018", "BraTS2023-Africa"]
    assert [set(asdict(case.scores.paper).values()) for case in evaluation.cases] == [{1}, {1}]
