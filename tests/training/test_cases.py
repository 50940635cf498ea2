import json
import shutil
import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from phantoms import TINY, phantom, save, write_case

from genunet.errors import DataProblems, InputError
from genunet.imaging.labels import BRATS_2024, DECATHLON, PEDIATRIC_2024
from genunet.training import cases as cases_module
from genunet.training.cases import find_labelled
from genunet.training.patches import PatchSampler
from genunet.training.settings import combine

DRAWN = phantom(0, spacing_mm=4.0)
AFFINE, TRUTH = DRAWN.truth.affine, DRAWN.truth.voxels
T1, T1CE, T2, FLAIR = (volume.voxels for volume in DRAWN.exam.volumes.values())
ENDINGS_2021 = ("_t1", "_t1ce", "_t2", "_flair", "_seg")
ENDINGS_2023 = ("-t1n", "-t1c", "-t2w", "-t2f", "-seg")


def labels_as(core, edema, enhancing):
    """A tissue with two values takes them in alternate slices."""
    tables = [[0, np.resize(core, 2)[i], edema, enhancing] for i in (0, 1)]
    return np.uint8(tables)[np.arange(TRUTH.shape[2]) % 2, TRUTH]


def brats(folder, endings, labels, suffix=".nii.gz"):
    for ending, voxels in zip(endings, (T1, T1CE, T2, FLAIR, labels), strict=True):
        save(folder / f"{folder.name}{ending}{suffix}", voxels, AFFINE)
    return folder


def brats_2015(folder):
    names = ("O.MR_T1.1", "O.MR_T1c.2", "O.MR_T2.3", "O.MR_Flair.4", "O.OT.5")
    for name, voxels in zip(names, (T1, T1CE, T2, FLAIR, labels_as((1, 3), 2, 4)), strict=True):
        image = sitk.GetImageFromArray(voxels.T)
        image.SetSpacing([4.0] * 3)
        image.SetDirection(np.diag([-1.0, -1, 1]).ravel())
        image.SetOrigin(AFFINE[:3, 3] * [-1, -1, 1])
        (home := folder / f"VSD.Brain.XX.{name}").mkdir(parents=True)
        sitk.WriteImage(image, home / f"{home.name}.mha")


def decathlon(folder):
    save(folder / "imagesTr/BRATS_001.nii.gz", np.stack([FLAIR, T1, T1CE, T2], -1), AFFINE)
    save(folder / "labelsTr/BRATS_001.nii.gz", labels_as(2, 1, 3), AFFINE)
    (folder / "imagesTr/._BRATS_001.nii.gz").write_bytes(b"Mac OS X")
    modality = dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"]))
    labels = dict(enumerate(["background", "edema", "non-enhancing tumor", "enhancing tumour"]))
    (folder / "dataset.json").write_text(json.dumps({"modality": modality, "labels": labels}))


def nnunet(folder):
    for channel, voxels in enumerate((T2, T1CE, FLAIR, T1)):
        save(folder / f"imagesTr/own_7_000{channel}.nii", voxels, AFFINE)
    save(folder / "labelsTr/own_7.nii", labels_as(3, 1, 2), AFFINE)
    content = {
        "channel_names": dict(enumerate(["T2", "T1ce", "FLAIR", "T1"])),
        "labels": {"whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": 2},
    }
    (folder / "dataset.json").write_text(json.dumps(content))


def test_every_layout_and_scheme_in_one_tree_gives_the_same_case(tmp_path, cached):
    data = tmp_path / "data"
    brats_2015(data / "BRATS2015/HGG/brats_tcia_pat101_0001")
    brats(data / "2018/LGG/Brats18_TCIA09_141_1", ENDINGS_2021, labels_as(1, 2, 4), ".nii")
    brats(data / "BraTS2021_00002", ENDINGS_2021, labels_as(1, 2, 4).astype(np.float32))
    brats(data / "BraTS-SSA-00002-000", ENDINGS_2023, labels_as(1, 2, 3), ".nii")
    brats(data / "BraTS-PED-00002-000", ENDINGS_2023, labels_as((2, 3), 4, 1))
    treated = brats(data / "BraTS-GLI-02000-100", ENDINGS_2023, labels_as(1, 2, 3))
    decathlon(data / "Task01_BrainTumour")
    nnunet(data / "nnUNet_raw/Dataset007_Own")
    with_cavity = labels_as(1, 2, 3)
    with_cavity[10:13, 10:13, 15:18] = 4
    save(next(treated.glob("*-seg*")), with_cavity, AFFINE)

    cases = cached(data, tmp_path / "cache", BRATS_2024)  # on this small grid, 2024 must be named
    assert len(cases) == 8
    assert np.array_equal(np.bincount(cases[0].labels.ravel())[1:], np.bincount(TRUTH.ravel())[1:])
    for case in cases:
        assert np.array_equal(case.labels, cases[0].labels), case.name
        assert np.array_equal(case.image, cases[0].image), case.name


def test_labels_stored_in_another_axis_order_stay_on_their_tumor(tmp_path, cached):
    write_case(tmp_path / "data/a", 0, 4.0)
    turn = np.array([[0, 0, -1, TRUTH.shape[0] - 1], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    folder = write_case(tmp_path / "data/b", 0, 4.0)
    save(folder / "b_seg.nii", labels_as(1, 2, 4)[::-1].T, AFFINE @ turn)
    a, b = cached(tmp_path / "data", tmp_path / "cache")
    assert np.array_equal(a.labels, b.labels)
    assert a.image[1][a.labels == 3].mean() > a.image[1][a.labels == 2].mean() + 1


def test_a_scheme_in_doubt_stops_until_it_is_named(tmp_path, cached):
    brats(tmp_path / "data/BraTS-PED-00002-000", ENDINGS_2023, labels_as(2, 3, 1))
    with pytest.raises(DataProblems, match=r"--labels .one of brats2023, pediatric2024"):
        cached(tmp_path / "data", tmp_path / "cache")
    [case] = cached(tmp_path / "data", tmp_path / "cache", PEDIATRIC_2024)
    assert np.count_nonzero(case.labels == 3) == np.count_nonzero(TRUTH == 3)


def test_all_problems_are_reported_at_once(tmp_path, cached):
    data = tmp_path / "data"
    causes = {
        "described": "dataset.json is not a valid JSON",
        "lacking": "no T1 or FLAIR (training needs all four); one label file is needed",
        "moved": "does not lie on the T1ce's grid",
        "outside": "outside the brain",
        "truncated": "truncated",
        "undivided": "could not subdivide",
    }
    for name in ("good", *causes):
        write_case(data / name, 0, 4.0)
    (data / "described/dataset.json").write_text("{")
    for ending in ("t1", "flair", "seg"):
        (data / f"lacking/lacking_{ending}.nii").unlink()
    save(data / "moved/moved_seg.nii", labels_as(1, 2, 4), np.diag([4.0, 4, 4, 1]))
    save(data / "outside/outside_seg.nii", np.roll(labels_as(1, 2, 4), 12, 0), AFFINE)
    (cut := data / "truncated/truncated_t2.nii").write_bytes(cut.read_bytes()[:5000])
    save(data / "undivided/undivided_seg.nii", labels_as(5, 5, 5), AFFINE)
    with pytest.raises(DataProblems, match="6 of 7 cases") as raised:
        cached(data, tmp_path / "cache")
    for problem, (name, cause) in zip(raised.value.problems, causes.items(), strict=True):
        assert problem.startswith(f"  {name}: ")
        assert cause in problem


def test_a_data_sets_own_test_cases_are_left_out(tmp_path):
    with pytest.raises(InputError, match="no training cases"):
        find_labelled(tmp_path)
    for place in ("train/a", "Validation/b"):
        write_case(tmp_path / "test" / place, 0, 4.0)
    used, aside = find_labelled(tmp_path / "test")
    assert ([e.name for e in used], [e.name for e in aside]) == (["a"], ["b"])


def test_only_what_changed_is_prepared_again(tmp_path, cached, monkeypatch):
    data, prepared, prepare = tmp_path / "data", [], cases_module.preprocessing.prepare

    def counting(exam, *more, **options):
        prepared.append(exam.name)
        return prepare(exam, *more, **options)

    def redone(**options):
        prepared.clear()
        cached(data, tmp_path / "cache", **options)
        return sorted(prepared)

    monkeypatch.setattr(cases_module.preprocessing, "prepare", counting)
    for name in "ab":
        brats(data / name, ENDINGS_2021, labels_as(1, 2, 2), ".nii")
    assert redone() == ["a", "b"]
    data = data.rename(tmp_path / "moved")
    assert redone() == []
    save(data / "a/a_t2.nii", T2 * 2, AFFINE)
    assert redone() == ["a"]
    save(data / "b/b_seg.nii", labels_as(1, 2, 1), AFFINE)
    assert redone() == ["b"]
    cached(data, tmp_path / "cache")[0].cache.with_suffix(".image.npy").unlink()
    assert redone() == ["a"]
    assert redone(scheme=DECATHLON) == redone(spacing_mm=3.5) == ["a", "b"]
    monkeypatch.setattr(cases_module.preprocessing, "VERSION", -1)
    assert redone() == ["a", "b"]


def test_memory_does_not_hold_the_cases(tmp_path, cached, monkeypatch):
    monkeypatch.setattr(cases_module, "MAX_THREADS", 1)
    write_case(tmp_path / "data/p0", 0, 4.0)

    def peak(count):
        for index in range(1, count):
            shutil.copytree(tmp_path / "data/p0", tmp_path / f"data/p{index}", dirs_exist_ok=True)
        tracemalloc.start()
        cases = cached(tmp_path / "data", tmp_path / f"cache{count}")
        sampler = PatchSampler(cases, combine(TINY), torch.device("cpu"))
        for seed in range(count):
            sampler.draw(np.random.default_rng(seed))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert not sampler.kept
        return most, cases[0].image.nbytes

    peak(1)  # imports and caches of the first use are no part of it
    (few, one_image), (many, _) = peak(2), peak(12)
    assert many - few < 2 * one_image
