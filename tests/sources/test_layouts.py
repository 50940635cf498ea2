import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from sources.scanner import labels_of, noise, only_exam, write_volumes

from genunet.errors import InputError, UsageError
from genunet.sources.layouts import exam_from_files, find_exams

ALL = ["t1", "t1ce", "t2", "flair"]


def found(*paths):
    return {e.name: e.problem or " ".join(e.sequences) for e in find_exams(paths)}


def test_every_layout_mixed_in_one_tree(tmp_path):
    old, new = "Brats18_CBICA_AAA_1", "BraTS-GLI-00001-000"
    write_volumes(tmp_path / "HGG" / old, *(f"{old}_{s}.nii.gz" for s in (*ALL, "seg")))
    write_volumes(tmp_path / new, *(f"{new}-{s}" for s in ("t1n", "t1c", "t2w", "t2f", "seg")))
    for s in (*ALL, "seg"):
        write_volumes(tmp_path / f"wrapped/w_{s}.nii", "0001_final")
    for i, s in enumerate(("XX.O.MR_T1", "XX.O.MR_T1c", "XX.O.MR_T2", "XX.O.MR_Flair", "XX.O.OT")):
        folder = tmp_path / f"brats_2013_pat0001_1/VSD.Brain{'_3more' * (i == 4)}.{s}.5451{i}"
        folder.mkdir(parents=True)
        sitk.WriteImage(sitk.GetImageFromArray(noise(i).voxels), folder / f"{folder.name}.mha")
    write_volumes(tmp_path / "Task01/imagesTr", "BRATS_001", volume=noise(shape=(4, 4, 4, 4)))
    (tmp_path / "Task01/imagesTr/._BRATS_001.nii").write_bytes(b"\0\5")
    channels = dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"]))
    (tmp_path / "Task01/dataset.json").write_text(json.dumps({"modality": channels}))
    write_volumes(tmp_path / "Task01/labelsTr", "BRATS_001")
    write_volumes(tmp_path / "Dataset7/imagesTr", *(f"n_01_000{i}" for i in range(5)))
    channels = dict(enumerate(["native T1", "post-contrast T1-weighted", "T2", "T2 FLAIR", "T2*"]))
    (tmp_path / "Dataset7/dataset.json").write_text(json.dumps({"channel_names": channels}))
    write_volumes(tmp_path / "Dataset7/labelsTr", "n_01")
    exams = find_exams([tmp_path, tmp_path / "HGG"])
    names = {old, new, "wrapped", "brats_2013_pat0001_1", "BRATS_001", "n_01"}
    assert {
        e.name: (list(e.read().volumes), len(e.labels), e.warnings) for e in exams
    } == dict.fromkeys(names, (ALL, 1, ()))
    decathlon = next(e for e in exams if e.name == "BRATS_001").read()
    assert np.array_equal(decathlon.volumes["t1ce"].voxels, noise(shape=(4,) * 4).voxels[..., 2])


def test_bids(tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    for visit in ("sub-01_ses-a", "sub-01_ses-b", "sub-pre"):
        home = tmp_path / visit.replace("_", "/")
        ends = ("run-1_T1w", "ce-gad_run-2_T1w", "acq-x_T2w", "FLAIR", "part-phase_T2w", "T2starw")
        write_volumes(home / "anat", *(f"{visit}_{end}" for end in ends))
        write_volumes(home / "dwi", f"{visit}_run-1_dwi", f"{visit}_run-2_dwi")
    write_volumes(tmp_path / "derivatives/x/sub-01/anat", "sub-01_desc-preproc_T1w")
    assert found(tmp_path) == dict.fromkeys(
        ("sub-01_ses-a", "sub-01_ses-b", "sub-pre"), " ".join(ALL)
    )
    assert found(tmp_path / "derivatives") == {"sub-01": "t1"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("PRE_T1_AX POST_T1_AX T2 FLAIR", {"x": "t1 t1ce t2 flair"}),
        (
            "p_t1_mprage_20240101_5 p_t1_mprage_KM_20240101_12 p_t2_tse_20240101_301",
            {"x": "t1 t1ce t2"},
        ),
        ("case_t1 case_t2_final seg", {"x": "t1 t2"}),
        ("DWI_study_07_t1 DWI_study_07_flair", {"x": "t1 flair"}),
        ("T1_study_07_flair", {"x": "flair"}),
        ("post_t1 post_t2", {"x": "t1 t2"}),
        ("t1/img t2/img", {"x": "t1 t2"}),
        ("t1/01 t1/02 flair/01 flair/02", {"01": "t1 flair", "02": "t1 flair"}),
        ("t1/a_t1 t1/b_t1 t2/a_t2 t2/b_t2", {"a": "t1 t2", "b": "t1 t2"}),
        ("T1/t1 T1/flair T2/t2 T2/flair", {"T1": "t1 flair", "T2": "t2 flair"}),
        ("a_t1 a_t2 b_t1 b_flair", {"a": "t1 t2", "b": "t1 flair"}),
        ("a_t1 a_t2 b_t1", {"a": "t1 t2", "b": "t1"}),
        ("c_t1 c_t2 b_t1", {"c": "t1 t2", "b": "t1"}),
        ("01_flair 02_flair", {"01": "flair", "02": "flair"}),
        ("t1_1 t2_1 t1_2 t2_2", {"1": "t1 t2", "2": "t1 t2"}),
        ("t1_ann t2_ann t1_bob t2_bob", {"ann": "t1 t2", "bob": "t1 t2"}),
        ("1_2_t1 1_2_t2 2_1_t1 2_1_t2", {"1_2": "t1 t2", "2_1": "t1 t2"}),
        ("p_pre_t1 p_pre_t2 p_post_t1 p_post_t2", {"p_pre": "t1 t2", "p_post": "t1 t2"}),
        ("p_t1 p_t2 p_post_t1 p_post_t2", {"p": "t1 t2", "p_post": "t1 t2"}),
        ("t1_pre t1_post flair_pre flair_post t2", {"x": "t1 t1ce t2 flair"}),
        ("t1ce_pre t1_pre t2_pre t1_post t2_post", {"pre": "t1 t1ce t2", "post": "t1 t2"}),
        ("p_t1_20240101 p_t2_20240101 p_t1_20240601", {"p_20240101": "t1 t2", "p_20240601": "t1"}),
        ("p_t1 p_t2 p_followup_t1", {"p": "t1 t2", "p_followup": "t1"}),
        ("t1 brain_masks/t1 brain_masks/t2", {"x": "t1"}),
    ],
)
def test_loose_names(tmp_path, names, expected):
    assert found(write_volumes(tmp_path / "x", *names.split())) == expected


@pytest.mark.parametrize(
    "names",
    [
        "ann_t1 bob_t2",
        "t1_ann t2_bob",
        "p1_t1 p1_t2 p2_flair",
        "t1_001 t2_002",
        "t1_pat_1 t2_pat_2",
        "p_preop_t1 p_postop_t2",
        "p_t1_20240101 p_t2_20240601",
        "t1/ann t2/bob",
        "t1 case7_t2",
    ],
)
def test_names_that_may_be_two_patients_or_visits_are_never_merged(tmp_path, names):
    with pytest.raises(InputError, match="different patients or visits"):
        only_exam(write_volumes(tmp_path, *names.split())).read()


def test_sidecars_say_what_and_whose(tmp_path):
    def scan(number, patient, **facts):
        sidecar = {"SeriesNumber": number, "ProtocolName": f"Tumor{number}", "PatientID": patient}
        write_volumes(tmp_path, f"{number}_Tumor{number}", sidecar=sidecar | facts)

    scan(3, "a", RepetitionTime=0.5, EchoTime=0.01, AcquisitionTime="10:00:00.0")
    scan(4, "a", RepetitionTime=9, EchoTime=0.1, InversionTime=2.5)
    scan(5, "a", RepetitionTime=0.5, EchoTime=0.01, ContrastBolusAgent="Gd")
    scan(6, "a", RepetitionTime=4, EchoTime=0.09, ImageType=["ORIGINAL", "DIFFUSION"])
    expected = {"t1": "3_Tumor3.nii", "t1ce": "5_Tumor5.nii", "flair": "4_Tumor4.nii"}
    assert labels_of(only_exam(tmp_path)) == expected
    scan(7, "b", RepetitionTime=4, EchoTime=0.09)
    assert sorted(found(tmp_path).values()) == ["t1 t1ce flair", "t2"]


def test_the_real_loosely_named_exam(data):
    exam = only_exam(data / "raw/tcga_fg_6692/exam")
    ends = {s: label.rpartition("_")[2][:-7] for s, label in labels_of(exam).items()}
    assert ends == {"t1": "t1", "t1ce": "t1c", "t2": "t2", "flair": "fla"}


def test_rival_files(tmp_path):
    write_volumes(tmp_path, "t1_se", "t1_1", volume=noise(spacing=(1, 1, 5)))
    write_volumes(tmp_path, "t1_mprage.nii.gz", volume=noise(spacing=(1, 1, 1)))
    exam = only_exam(tmp_path)
    assert labels_of(exam) == {"t1": "t1_mprage.nii.gz"}
    assert "may be the T1ce" in exam.read().warnings[0]
    (tmp_path / "t1_mprage.nii.gz").write_bytes((tmp_path / "t1_mprage.nii.gz").read_bytes()[:-20])
    assert "t1_1.nii and t1_se.nii are equally good" in only_exam(tmp_path).problem
    (tmp_path / "t1_se.nii").unlink()
    assert labels_of(only_exam(tmp_path)) == {"t1": "t1_1.nii"}
    write_volumes(tmp_path, "t1_2", volume=noise(spacing=(1, 1, 1)))
    assert "duplicate sequence" in only_exam(tmp_path).problem


@pytest.mark.parametrize(("name", "cause"), [("t2.nii.gz", "truncated"), ("t2.mgz", "convert it")])
def test_an_unusable_file_is_no_missing_sequence(tmp_path, name, cause):
    (write_volumes(tmp_path, "t1") / name).touch()
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        only_exam(tmp_path).read()


def test_unknown_files_and_unknown_folders(tmp_path):
    write_volumes(tmp_path / "some", "t1", "mystery", "dwi")
    write_volumes(tmp_path / "none", "first", "second")
    none, some = find_exams([tmp_path])
    assert "no file name says which sequence" in none.problem
    assert [warning.split()[0] for warning in some.read().warnings] == ["mystery.nii"]


def test_brain_masks(tmp_path):
    write_volumes(tmp_path, "a1_t1", "a1_t2", "a1_t2_brainmask", "a1_t1_brainmask", "a1_seg")
    write_volumes(tmp_path, "a10_t1", "a10_t2", "a2_brain_mask")
    one, ten = find_exams([tmp_path])
    assert (one.brain_mask.label, ten.brain_mask) == ("a1_t2_brainmask.nii", None)
    given = exam_from_files({"t1": tmp_path / "a10_t1.nii", "brain_mask": tmp_path / "a1_seg.nii"})
    assert given.name == "a10"
    assert np.array_equal(given.read().brain_mask.voxels, noise(4).voxels > 0)
    assert list(given.hashes()) == ["t1", "brain_mask"]


def test_names_are_lengthened_only_where_they_collide(tmp_path):
    for place in ("site1/case", "site2/CASE", "site2/other"):
        write_volumes(tmp_path / place, "t1")
    assert set(found(tmp_path)) == {"site1_case", "site2_CASE", "other"}


def test_results_and_loops_are_not_searched(tmp_path):
    write_volumes(tmp_path / "case", "t1")
    write_volumes(tmp_path / "out/case", "labels", "aligned/t1", "t2")
    (tmp_path / "out/case/summary.json").write_text('{"format": "genunet-result"}')
    (tmp_path / "case/summary.json").write_text("[]")
    (tmp_path / "case/loop").symlink_to(tmp_path)
    assert found(tmp_path) == {"case": "t1"}
    with pytest.raises(UsageError, match="does not exist"):
        find_exams([tmp_path / "absent"])


@pytest.mark.parametrize("content", [None, "{", "[]", '{"modality": ["T1"]}'])
def test_numbered_files_need_a_sound_description(tmp_path, content):
    write_volumes(tmp_path / "imagesTr", "a_0000")
    if content:
        (tmp_path / "dataset.json").write_text(content)
    assert "dataset.json" in only_exam(tmp_path).problem


def test_nifti_trees_need_no_other_reader(tmp_path):
    write_volumes(tmp_path, *ALL)
    for name in ("README", "cases.csv", "notes.docx"):
        (tmp_path / name).write_text("text " * 50)
    script = (
        "import sys, pathlib; sys.modules['pydicom'] = sys.modules['SimpleITK'] = None;"
        "from genunet.sources.layouts import find_exams;"
        "print(len(find_exams([pathlib.Path(sys.argv[1])])[0].read().volumes))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b"4"


@pytest.mark.parametrize("ends", [ALL, ALL[1:], ["t1ce", "flair"], ["T1", "T1c", "T2", "T2_FLAIR"]])
@pytest.mark.parametrize("folders", [True, False])
def test_visits_named_t1_and_t2_are_no_sequences(tmp_path, ends, folders):
    for case in ("P01_T1", "P01_T2"):
        write_volumes(tmp_path / (case * folders), *(f"{case}_{end}" for end in [*ends, "seg"]))
    exams = find_exams([tmp_path])
    assert [exam.name for exam in exams] == ["P01_T1", "P01_T2"]
    roles = ALL if len(ends) == len(ALL) else ends
    for exam in exams:
        stems = {role: file.path.name.split(".")[0] for role, file in exam.sequences.items()}
        assert stems == {role: f"{exam.name}_{end}" for role, end in zip(roles, ends, strict=True)}
        assert [path.name.split(".")[0] for path in exam.labels] == [f"{exam.name}_seg"]


def test_a_t1_flair_beside_a_t2_flair_is_a_t1(tmp_path):
    write_volumes(tmp_path, "P01_T1_FLAIR", "P01_T1_FLAIR_post", "P01_T2_FLAIR", "P01_T2")
    assert list(found(tmp_path).values()) == [" ".join(ALL)]
