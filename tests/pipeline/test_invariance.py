"""One real exam, stored in other ways, gives one mask."""

from dataclasses import replace

import numpy as np
import pytest
from exams import AXIS_ORDERS, changed, dices, reordered, write_exam
from scipy import ndimage

from genunet.imaging.volume import Volume
from genunet.sources.layouts import find_exams


def labels_of(segmenter, exam):
    return segmenter.predict(segmenter.prepare(exam)).labels


def test_all_48_axis_orders_give_the_same_mask(segmenter, real_exam, real_result, monkeypatch):
    image = segmenter.prepare(real_exam).image.voxels.T
    answer = segmenter.runtime.predict(image)

    def predict_once(given):
        assert np.array_equal(given, image)
        return answer.copy()

    monkeypatch.setattr(segmenter.runtime, "predict", predict_once)
    for order in AXIS_ORDERS:
        found = labels_of(segmenter, changed(real_exam, lambda v, order=order: reordered(v, order)))
        wanted = reordered(real_result.labels, order)
        np.testing.assert_allclose(found.affine, wanted.affine)
        assert np.array_equal(found.voxels, wanted.voxels)


def test_each_sequence_may_have_its_own_axis_order(segmenter, real_exam, real_result, tmp_path):
    orders = iter(AXIS_ORDERS[5::11])
    folder = write_exam(tmp_path, changed(real_exam, lambda v: reordered(v, next(orders))))
    result = segmenter.segment(folder)
    assert dices(result.labels, real_result.labels) == [1, 1, 1]
    assert result.lesions == real_result.lesions


def with_nans(voxels):
    voxels = voxels.astype(np.float32)
    places = np.random.default_rng(int(voxels.max())).integers(voxels.shape, size=(9000, 3))
    voxels[tuple(places.T)] = np.resize([np.nan, np.nan, np.inf], len(places))
    return voxels


def z_scored(voxels):
    brain = voxels[voxels > 0]
    return np.where(voxels > 0, (voxels - brain.mean()) / brain.std(), 0).astype(np.float32)


STORAGES = {
    "huge": lambda v: v * np.float32(1e7 / v.max()),
    "tiny": lambda v: v * 1e-9,
    "below zero": lambda v: v.astype(np.int32) - 5000,
    "8 bits": lambda v: np.rint(v * (255 / v.max())).astype(np.uint8),
    "z-scored": z_scored,
    "trailing axis": lambda v: v[..., None],
    "a few NaNs": with_nans,
    "NaN background": lambda v: np.where(v > 0, v, np.float32(np.nan)),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_matter(storage, segmenter, real_exam, real_result, tmp_path):
    exam = changed(real_exam, lambda v: Volume(STORAGES[storage](v.voxels), v.affine))
    result = segmenter.segment(write_exam(tmp_path, exam))
    assert min(dices(result.labels, real_result.labels)) >= 0.99
    assert result.warnings == []


@pytest.mark.parametrize(
    ("case", "storage"),
    [
        ("BraTS2021_00009", "z-scored"),
        ("Brats18_2013_11_1", "z-scored"),
        ("*SSA-00113*", "a few NaNs"),
    ],
)
def test_storage_does_not_move_the_brains_box(case, storage, segmenter, validation):
    exam = find_exams([next(validation.rglob(case))])[0].read()
    stored = changed(exam, lambda v: Volume(STORAGES[storage](v.voxels), v.affine))
    assert segmenter.prepare(stored).brain.grid.matches(segmenter.prepare(exam).brain.grid)


def zoomed(volume, steps, order):
    voxels = ndimage.affine_transform(
        volume.voxels,
        steps,
        0,
        [int(n / s) for n, s in zip(volume.grid.shape, steps, strict=True)],
        order=order,
    )
    return Volume(voxels, volume.affine @ np.diag([*steps, 1]))


@pytest.mark.parametrize("steps", [(0.8, 0.8, 1.2), (1, 1, 4), (2, 2, 2)])
def test_other_voxel_sizes_come_back_on_their_own_grid(steps, segmenter, real_exam, real_result):
    exam = changed(real_exam, lambda v: zoomed(v, steps, 1))
    found = labels_of(segmenter, exam)
    assert min(dices(found, zoomed(real_result.labels, steps, 0))[:2]) > 0.9
    turned = changed(exam, lambda v: reordered(v, AXIS_ORDERS[29]))
    assert dices(labels_of(segmenter, turned), found) == [1, 1, 1]


def test_a_noisy_background_is_not_brain(segmenter, real_exam, real_result):
    rng = np.random.default_rng(0)

    def noisy(volume):
        level = 0.04 * np.median(volume.voxels[volume.voxels > 0])
        noise = np.abs(rng.normal(0, level, volume.grid.shape)) * (volume.voxels == 0)
        return replace(volume, voxels=(volume.voxels + noise).astype(np.float32))

    assert min(dices(labels_of(segmenter, changed(real_exam, noisy)), real_result.labels)) > 0.95
