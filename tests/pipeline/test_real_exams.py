"""The bundled models on real scans."""

import json
import zipfile
from dataclasses import replace
from io import BytesIO

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from exams import changed, dices, write_exam

import genunet
from genunet.evaluation.overlap import dice
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region
from genunet.imaging.resampling import resample_mask
from genunet.imaging.volume import Volume
from genunet.sources.layouts import find_exams
from genunet.sources.volume_files import read_volume


def test_validation_dice(validation, tmp_path):
    genunet.segment_cohort(validation, tmp_path)
    summary = genunet.evaluate(tmp_path, validation).summary
    means = [summary.regions[region]["dice"].mean for region in Region]
    assert summary.cases == 14
    assert all(np.greater_equal(means, [0.86, 0.75, 0.70])), means


def test_the_model_never_saw_a_validation_case(data, segmenter):
    cases = {
        split: {p.stem for p in (data / "brats" / split).iterdir()}
        for split in ("train", "validation")
    }
    assert set(segmenter.model.lineage["training_cases"]) == cases["train"] - cases["validation"]


def test_fp32_gives_the_same_mask(real_folder, real_result):
    result = genunet.segment(real_folder, device="cpu", precision="fp32")
    assert result.provenance["model"]["runtime"] == "openvino fp32"
    assert min(dices(result.labels, real_result.labels)) > 0.99


def test_labels_lie_on_the_scan_for_another_reader(real_folder, real_result, tmp_path):
    real_result.save(tmp_path, labels="brats2021")
    labels = sitk.ReadImage(tmp_path / "labels.nii.gz")
    truth = sitk.ReadImage(next(real_folder.glob("*_seg.nii.gz")))
    for aspect in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(labels, aspect)() == pytest.approx(getattr(truth, aspect)())
    found, wanted = sitk.GetArrayFromImage(labels), sitk.GetArrayFromImage(truth)
    assert found.dtype == np.uint8
    assert dice(found == 4, wanted == 4) > 0.8
    assert real_result.volumes_ml["enhancing"] == pytest.approx((found == 4).sum() / 1000)
    header = nib.load(tmp_path / "labels.nii.gz").header
    assert header["qform_code"] == header["sform_code"] == 1


def test_without_t1ce_the_tumor_is_undivided(segmenter, real_folder, real_result, tmp_path):
    files = {name: next(real_folder.glob(f"*_{name}.nii.gz")) for name in ("t1", "t2", "flair")}
    result = segmenter.segment(**files)
    assert (result.volumes_ml["tumor_core"], result.volumes_ml["enhancing"]) == (None, None)
    assert dices(result.labels, real_result.labels)[0] > 0.9
    result.save(tmp_path / result.name)
    saved = nib.load(tmp_path / result.name / "labels.nii.gz")
    assert set(np.unique(saved.dataobj)) == {0, 5}
    (case,) = genunet.evaluate(tmp_path, real_folder).cases
    outcomes = [scores.outcome for scores in case.scores.regions.values()]
    assert outcomes == ["overlap", "not_assessable", "not_assessable"]
    assert case.scores.regions[Region.WHOLE_TUMOR].dice > 0.85


def test_with_t1ce_alone_there_is_no_whole_tumor(segmenter, real_folder, real_result):
    result = segmenter.segment(t1ce=next(real_folder.glob("*_t1ce.nii.gz")))
    assert result.volumes_ml["whole_tumor"] is None
    assert set(np.unique(result.labels.voxels)) == {0, 1, 3}
    assert dices(result.labels, real_result.labels)[1] > 0.9


def test_a_model_trained_on_all_four_refuses_fewer(real_folder):
    segmenter = genunet.Segmenter()
    never_dropped = {"settings": {"augmentation": {"drop_sequences": 0}}}
    segmenter.model = replace(segmenter.model, training=never_dropped)
    with pytest.raises(genunet.InputError, match="no T1 or T1ce or T2"):
        segmenter.segment(flair=next(real_folder.glob("*_flair.nii.gz")))


def test_a_moved_sequence_is_carried_back(segmenter, real_folder, real_exam, real_result, tmp_path):
    motion = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.25, 0.1, -0.1), [25, 30, -9])
    flair = real_exam.volumes[Sequence.FLAIR]
    exam = replace(real_exam, volumes={**real_exam.volumes, Sequence.FLAIR: flair.moved(motion)})
    result = segmenter.segment(write_exam(tmp_path / "exam", exam), save=["all"])
    assert min(dices(result.labels, real_result.labels)) > 0.95
    result.save(tmp_path / "out")
    saved = json.loads((tmp_path / "out" / "transforms.json").read_text())["to_labels_ras_mm"]
    center = np.array([*result.lesions[0].center_mm, 1])
    assert np.linalg.norm(saved["flair"] @ motion @ center - center) < 1.5

    def volume(name):
        return read_volume(tmp_path / "out" / f"{name}.nii.gz").volume.voxels

    assert np.corrcoef(volume("aligned_flair").ravel(), flair.voxels.ravel())[0, 1] > 0.97
    assert dice(volume("brain_mask") > 0, real_exam.reference.voxels > 0) > 0.98
    tumor = result.labels.voxels > 0
    assert dice(volume("probability_whole_tumor") > 0.5, tumor) > 0.99
    wrong = tumor != (read_volume(next(real_folder.glob("*_seg.nii.gz"))).volume.voxels > 0)
    assert volume("uncertainty")[wrong].mean() > 2 * volume("uncertainty")[tumor & ~wrong].mean()


def test_a_brain_without_tumor(segmenter, real_exam, real_result, command, tmp_path):
    def healthy_twice(volume):
        voxels = volume.canonical().voxels[:: -1 if real_result.lesions[0].side == "left" else 1]
        half = voxels[: len(voxels) // 2]
        return Volume(np.concatenate([half, half[::-1]]), np.eye(4))

    exam = replace(real_exam, volumes={s: healthy_twice(v) for s, v in real_exam.volumes.items()})
    status, said, _ = command(
        "segment", write_exam(tmp_path / "healthy", exam), "-o", tmp_path / "out"
    )
    summary = json.loads((tmp_path / "out" / "healthy" / "summary.json").read_text())
    assert (status, summary["lesions"]) == (0, [])
    assert summary["volumes_ml"] == dict.fromkeys(Region, 0)
    assert "no tumor found" in said


def test_a_clinical_exam_with_skull(data, segmenter):
    case = data / "raw" / "tcga_fg_6692"
    result = segmenter.segment(case / "exam", save=["brain-mask"])
    wanted = read_volume(case / "brain_masks" / "t1c.nii.gz").volume
    found = result.extra_volumes["brain_mask"]
    assert dice(found.voxels > 0, resample_mask(wanted, found.grid)) >= 0.95
    assert result.lesions[0].side == "right"
    assert result.volumes_ml["whole_tumor"] == pytest.approx(30.2, rel=0.25)
    assert result.volumes_ml["enhancing"] == pytest.approx(6.8, rel=0.25)


def test_the_users_own_brain_mask_is_used(data, segmenter):
    case = data / "raw" / "tcga_fg_6692"
    mask = case / "brain_masks" / "t1c.nii.gz"
    t1ce = next(case.glob("exam/*_t1c.nii.gz"))
    result = segmenter.segment(t1ce=t1ce, brain_mask=mask, save=["brain-mask"])
    with pytest.raises(genunet.InputError, match="your brain mask fits"):
        segmenter.segment(t1ce=t1ce, brain_mask=mask.with_name("fla.nii.gz"))
    found = result.extra_volumes["brain_mask"]
    assert dice(found.voxels > 0, resample_mask(read_volume(mask).volume, found.grid)) > 0.99


def test_a_short_flair_is_flagged_and_not_taken_for_a_swap(data, segmenter):
    exam = find_exams([data / "raw" / "tcga_fg_6692" / "exam"])[0].read()
    flair = exam.volumes[Sequence.FLAIR].canonical()
    short = flair.crop((*(slice(0, n) for n in flair.grid.shape[:2]), slice(0, 19)))
    prepared = segmenter.prepare(replace(exam, volumes={**exam.volumes, Sequence.FLAIR: short}))
    (warning,) = prepared.quality.warnings
    assert "the FLAIR covers only" in warning


def test_a_tumor_at_the_edge_of_the_scans_is_flagged(segmenter, real_exam, real_result, tmp_path):
    top = np.flatnonzero(real_result.labels.voxels.any((0, 1)))[-8]
    box = (slice(0, 240), slice(0, 240), slice(0, top))
    result = segmenter.segment(write_exam(tmp_path, changed(real_exam, lambda v: v.crop(box))))
    assert any("reaches the edge" in warning for warning in result.warnings)
    assert result.confidence < 0.7 * real_result.confidence


def test_a_dicom_export(data, command, tmp_path):
    export = data / "raw" / "remind_022.zip"
    status, said, complaints = command("segment", export, "-o", tmp_path)
    (folder,) = tmp_path.glob("exam-*")
    assert status == 0
    assert 10 < json.loads((folder / "summary.json").read_text())["volumes_ml"]["whole_tumor"] < 100
    with zipfile.ZipFile(export) as archive:
        member = next(name for name in archive.namelist() if name.endswith(".dcm"))
        source = pydicom.dcmread(BytesIO(archive.read(member)))
    for name in ("seg.dcm", "rtstruct.dcm"):
        assert pydicom.dcmread(folder / name).PatientID == source.PatientID
    private = {"seg.dcm", "rtstruct.dcm", "private-key.csv"}
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert (source.PatientID.encode() in path.read_bytes()) == (path.name in private)
        assert path.name not in private or path.stat().st_mode & 0o077 == 0
    assert source.PatientID not in said + complaints
