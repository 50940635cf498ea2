"""A bad exam gives its cause in one line, and leaves no result, new or stale."""

import csv
import shutil

import nibabel as nib
import numpy as np
import pytest
from phantoms import save


def file_of(folder, sequence):
    return next(folder.glob(f"*_{sequence}.nii.gz"))


def rewrite(folder, sequence, change, source=None):
    image = nib.load(file_of(folder, source or sequence))
    save(file_of(folder, sequence), change(np.asanyarray(image.dataobj)), image.affine)


def truncate(folder):
    path = file_of(folder, "t2")
    path.write_bytes(path.read_bytes()[:500_000])


def claim_absurd_size(folder):
    header = nib.load(file_of(folder, "t2")).header
    header["dim"][1:4] = 30_000
    file_of(folder, "t2").unlink()
    (folder / f"{folder.name}_t2.nii").write_bytes(header.binaryblock + bytes(1000))


def swap(first, second):
    def spoil(folder):
        a, b = file_of(folder, first), file_of(folder, second)
        content = a.read_bytes()
        a.write_bytes(b.read_bytes())
        b.write_bytes(content)

    return spoil


def keep_only_t1(folder):
    for sequence in ("t1ce", "t2", "flair"):
        file_of(folder, sequence).unlink()


def blank(box, value):
    def change(voxels):
        voxels = voxels.astype("f4")
        voxels[box] = value
        return voxels

    return lambda folder: rewrite(folder, "t1ce", change)


FAULTS = {
    "empty slices": (blank(np.s_[:, :, 60:65], 0), "5 of its slices"),
    "a hole of NaN": (blank(np.s_[100:120, 100:120, 60:80], np.nan), "the T1ce has holes"),
    "tumor out of view": (blank(np.s_[:85], 0), "T1ce has no signal in"),
    "truncated": (truncate, "truncated"),
    "absurd size": (claim_absurd_size, "30000 x 30000 x 30000"),
    "all zero": (lambda f: rewrite(f, "flair", np.zeros_like), "FLAIR is blank"),
    "a mask": (lambda f: rewrite(f, "t2", lambda v: (v > 0).astype("u1")), "is it a mask"),
    "one image twice": (lambda f: rewrite(f, "t1", lambda v: v * 2.0, "t1ce"), "duplicate"),
    "mirrored": (lambda f: rewrite(f, "t2", lambda v: v[::-1]), "registration failed"),
    "T1 and T1ce swapped": (swap("t1", "t1ce"), "named T1 has the contrast of a T1ce"),
    "T2 and FLAIR swapped": (swap("t2", "flair"), "named T2 has the contrast of a FLAIR"),
    "T1 alone": (keep_only_t1, "missing sequences"),
}


@pytest.fixture
def folder(real_folder, tmp_path):
    copy = tmp_path / real_folder.name
    copy.mkdir()
    for path in real_folder.iterdir():
        shutil.copyfile(path, copy / path.name)
    return copy


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_the_old_result_goes(fault, folder, real_result, command, tmp_path):
    spoil, cause = FAULTS[fault]
    out = tmp_path / "out"
    real_result.save(out / folder.name)
    spoil(folder)
    status, _, error = command("segment", folder, "-o", out)
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error
    assert sorted(path.name for path in out.glob("[!.]*")) == ["cohort.csv", "review.html"]
    (row,) = csv.DictReader((out / "cohort.csv").read_text().splitlines())
    assert (row["status"], row["whole_tumor_ml"]) == ("failed", "")
    assert cause in row["error"]


def test_names_can_be_trusted(folder, command, tmp_path):
    swap("t1", "t1ce")(folder)
    assert command("segment", folder, "-o", tmp_path / "out", "--trust-names")[0] == 0


def test_another_patients_sequence_stops_the_exam(data, real_folder, command, tmp_path):
    other = next(data.glob("original/BraTS-SSA-*/*-t2f.nii.gz"))
    t1ce = file_of(real_folder, "t1ce")
    status, _, error = command("segment", "--t1ce", t1ce, "--flair", other, "-o", tmp_path)
    assert status == 1
    assert "registration failed" in error
