import json
from dataclasses import astuple
from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from evaluation.masks import tumor, write, write_result
from scipy import stats
from scipy.spatial.transform import Rotation

from genunet.errors import InputError, UsageError
from genunet.evaluation import evaluate
from genunet.evaluation.cases import Status
from genunet.evaluation.scores import Outcome, score_labels
from genunet.evaluation.summary import summarize
from genunet.imaging.labels import DECATHLON, Region
from genunet.imaging.volume import Volume

AS_2023 = {"labels": "brats2023", "prediction_labels": "brats2023"}
OBLIQUE = nib.affines.from_matvec(
    Rotation.from_euler("xyz", (11, -7, 17), degrees=True).as_matrix() * (1, 1, 2.5), (-9, 3, 40)
)


def one_case(tmp_path, voxels, affine, reference_affine=None):
    reference = write(tmp_path / "reference.nii", tumor(), reference_affine)
    return evaluate(write(tmp_path / "mine.nii", voxels, affine), reference, **AS_2023).cases[0]


def numbers(case):
    return [value for scores in case.scores.regions.values() for value in astuple(scores)[1:]]


def dice_of(case):
    return [scores.dice for scores in case.scores.regions.values()]


def test_all_48_axis_orders_score_the_same(tmp_path):
    expected = one_case(tmp_path, tumor(2), OBLIQUE, OBLIQUE)
    orders = list(product(permutations(range(3)), product((1, -1), repeat=3)))
    for number, order in enumerate(orders):
        for side, labels, turn in (("out", tumor(2), order), ("ref", tumor(), orders[-number])):
            image = nib.Nifti1Image(labels, OBLIQUE).as_reoriented(np.transpose(turn))
            write(tmp_path / side / f"{number}.nii", np.asarray(image.dataobj), image.affine)
    cases = evaluate(tmp_path / "out", tmp_path / "ref", **AS_2023).cases
    assert [case.note for case in cases] == [None] * 48
    for case in cases:
        assert numbers(case) == pytest.approx(numbers(expected))


@pytest.mark.parametrize("decimals", [4, 3])
def test_rounded_affines_score_the_same(tmp_path, decimals):
    expected = numbers(one_case(tmp_path, tumor(1), OBLIQUE, OBLIQUE))
    for affines in permutations((OBLIQUE, OBLIQUE.round(decimals))):
        assert numbers(one_case(tmp_path, tumor(1), *affines)) == pytest.approx(expected, rel=2e-3)


def test_a_finer_grid_is_resampled_and_says_so(tmp_path):
    fine = tumor().repeat(2, 0).repeat(2, 1).repeat(2, 2)
    case = one_case(tmp_path, fine, nib.affines.from_matvec(np.eye(3) / 2, [-0.25] * 3))
    assert dice_of(case) == [1, 1, 1]
    assert "resampled by world position" in case.note


def test_an_equal_shape_elsewhere_is_compared_by_world_position(tmp_path):
    labels = tumor(3)
    labels[0, 0, :2] = 2
    case = one_case(tmp_path, labels, nib.affines.from_matvec(np.eye(3), (-3, 0, 0)))
    assert dice_of(case) == [1, 1, 1]
    assert "2 predicted voxels lie outside" in case.note


def test_a_mask_that_lost_its_affine_is_refused(tmp_path):
    case = one_case(tmp_path, tumor(), np.eye(4), np.diag([-1, -1, 1, 1]))
    assert case.status is Status.UNREADABLE_PREDICTION
    assert "saved with its scan's affine" in case.note


def test_metaimage_against_nifti(tmp_path):
    reference = write(tmp_path / "a_seg.nii.gz", tumor(enhancing=4), OBLIQUE)
    sitk.WriteImage(sitk.ReadImage(reference), tmp_path / "a.mha")
    [case] = evaluate(tmp_path / "a.mha", reference, prediction_labels="brats2013").cases
    assert (dice_of(case), case.note) == ([1, 1, 1], None)


def test_faulty_cases_are_misses_or_reported(tmp_path):
    without_enhancing = tumor(enhancing=1)
    for name in ("good", "missing", "damaged", "unlabelled"):
        write(tmp_path / "ref" / f"{name}.nii.gz", without_enhancing)
        write(tmp_path / "out" / f"{name}.nii.gz", without_enhancing)
    (tmp_path / "out/missing.nii.gz").rename(tmp_path / "out/extra.nii.gz")
    (tmp_path / "out/damaged.nii.gz").write_bytes(b"")
    (tmp_path / "ref/unlabelled.nii.gz").write_bytes(b"not a volume")
    evaluation = evaluate(tmp_path / "out", tmp_path / "ref", **AS_2023)
    damaged, good, missing, unlabelled = evaluation.cases

    assert good.scores.regions[Region.ENHANCING].outcome is Outcome.BOTH_EMPTY
    assert missing.scores == damaged.scores
    absent = missing.scores.regions[Region.ENHANCING]
    assert astuple(absent) == (Outcome.MISS, 0, 373.13, 0, 0, 0, 0, 0, 374, 0, 0, 0, 0, 0)
    assert set(astuple(missing.scores.paper)) == {0}
    assert "damaged.nii.gz is truncated" in damaged.note
    assert (unlabelled.status, unlabelled.scores) == (Status.UNREADABLE_REFERENCE, None)
    assert evaluation.unreadable == [damaged, unlabelled]
    assert evaluation.without_reference == [tmp_path / "out/extra.nii.gz"]
    assert evaluation.summary.regions[Region.ENHANCING]["dice"].mean == pytest.approx(1 / 3)
    counts = evaluation.summary.counts[Region.WHOLE_TUMOR]
    assert (counts["misses"], counts["found_lesions"], counts["missed_lesions"]) == (2, 1, 2)


def test_no_readable_reference_is_an_error(tmp_path):
    (tmp_path / "a.nii").touch()
    with pytest.raises(InputError, match=r"a\.nii is truncated"):
        evaluate(write(tmp_path / "b.nii"), tmp_path / "a.nii", **AS_2023)


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({"labels": "brats2023"}, "with --prediction-labels"),
        ({"prediction_labels": "brats2023"}, "with --labels"),
        (AS_2023 | {"prediction_labels": "brats2021"}, "by --prediction-labels"),
        (AS_2023 | {"labels": "brats2021"}, "by --labels"),
        ({"labels": "brats1999"}, "no label scheme"),
        (AS_2023 | {"tolerance_mm": float("nan")}, "tolerance"),
        (AS_2023 | {"workers": 0}, "worker"),
    ],
)
def test_a_doubtful_scheme_or_wrong_option_stops_the_run(tmp_path, options, asked):
    with pytest.raises(UsageError, match=asked):
        evaluate(write(tmp_path / "a.nii"), write(tmp_path / "b.nii"), **options)


def test_the_prediction_option_outranks_the_names_of_cases(tmp_path):
    for name, enhancing in (("BraTS-GLI-00001-000", 3), ("BraTS2021_00001", 4)):
        write(tmp_path / "ref" / f"{name}_seg.nii", tumor(enhancing=enhancing))
        write(tmp_path / "out" / f"{name}.nii", DECATHLON.encode(tumor()))
    evaluation = evaluate(tmp_path / "out", tmp_path / "ref", prediction_labels="decathlon")
    assert [dice_of(case) for case in evaluation.cases] == [[1, 1, 1]] * 2


def test_schemes_come_from_a_result_and_from_dataset_json(tmp_path):
    write(tmp_path / "task/labelsTr/a.nii.gz", DECATHLON.encode(tumor()))
    names = {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"}
    (tmp_path / "task/dataset.json").write_text(json.dumps({"labels": names}))
    result = write_result(tmp_path / "out/a")
    for predictions in (tmp_path / "out", result):
        assert dice_of(evaluate(predictions, tmp_path / "task").cases[0]) == [1, 1, 1]


@pytest.mark.parametrize("other", [{}, {"runtime": "cuda"}, {"sha256": "b" * 64}, {"form": "L1"}])
def test_results_of_different_models_are_told_apart(tmp_path, other):
    model = {"sha256": "a" * 64, "form": "full", "runtime": "cpu"}
    for name, maker in {"a": model, "b": model | other, "c": model, "d": None}.items():
        write_result(tmp_path / "out" / name, model=maker)
        write(tmp_path / "ref" / f"{name}-seg.nii.gz")
    evaluation = evaluate(tmp_path / "out", tmp_path / "ref")
    is_mixed = bool(other.keys() - {"runtime"})
    assert ("2 models mixed" in evaluation.headline) == is_mixed
    told = "aaaaaaaaaaaa full made a, c;" if is_mixed else "cpu made a, c; cuda made b"
    assert [told in warning for warning in evaluation.warnings] == [True] * bool(other)


def test_a_distances_interval_ends_at_its_worst_value():
    reference = Volume(tumor(), np.eye(4))
    cases = [score_labels(tumor() * (n == 0), reference) for n in range(8)]
    scores = summarize(cases).regions["whole_tumor"]
    assert scores["hd95_mm"].mean_interval[1] == 373.13
    assert scores["lesion_hd95_mm"].mean_interval[1] == 374


def test_intervals_stay_in_a_scores_range_and_need_six_cases():
    reference = Volume(tumor(), np.eye(4))
    cases = [score_labels(tumor(shift), reference) for shift in (0, 0, 0, 0, 0, 7)]
    values = [case.regions[Region.WHOLE_TUMOR].dice for case in cases]
    scores = summarize(cases).regions[Region.WHOLE_TUMOR]
    estimate = scores["dice"]
    assert (estimate.mean, estimate.median) == pytest.approx((np.mean(values), np.median(values)))
    assert estimate.mean_interval[0] < stats.ttest_1samp(values, 0).confidence_interval().low
    assert (estimate.mean_interval[1], scores["hd95_mm"].mean_interval[0]) == (1, 0)
    assert estimate.median_interval == (min(values), 1)
    assert summarize(cases[:5]).paper["pa"].mean_interval is None
