import csv
import json
from datetime import date

import numpy as np
import pytest
from exams import AXIS_ORDERS, reordered
from phantoms import phantom, save, write_case
from PIL import Image
from sources.scanner import FOUR, slices, write, write_study

from genunet.errors import InputError, UsageError
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import BRATS_2021, Tissue
from genunet.imaging.volume import Volume
from genunet.measurement.change.visits import Visit, head_in, register_visit
from genunet.pipeline.comparison.given import VisitFiles, find_visits
from genunet.pipeline.comparison.run import compare
from genunet.preprocessing.registration.poses import mean_shift_mm, rigid
from genunet.sources.label_files import label_files
from genunet.sources.layouts import find_exams
from genunet.sources.volume_files import read_volume

POSE = rigid(np.radians([6, -8, 14]), np.array([-120, 120, 70]), np.array([25, -14, 9]))
COARSE = {"spacing_mm": 2.5}


def registered(fixed, moving):
    """Each is a sequence and its scan."""
    scans = {Visit("", date.min, (s,), None): scan for s, scan in (fixed, moving)}
    return register_visit(*scans, lambda visit, sequence: head_in(scans[visit], sequence))


def test_a_real_case_that_has_moved_and_gained_a_lesion(real_folder, real_exam, tmp_path):
    (mask,) = real_folder.glob("*_seg*")
    labels = label_files([mask])[0].read()
    first, later = tmp_path / "first", tmp_path / "later"
    scan = real_exam.volumes[Sequence.T1CE]
    save(first / "t1ce.nii", scan.voxels, scan.affine)
    voxels, (i, j, k) = labels.voxels.copy(), np.indices(labels.voxels.shape, sparse=True)
    center = np.argwhere(voxels).mean(0).round()
    center[0] = voxels.shape[0] - center[0]  # in the other hemisphere
    center[1] = voxels.shape[1] - center[1]
    spot = (i - center[0]) ** 2 + (j - center[1]) ** 2 + (k - center[2]) ** 2 < 7**2
    assert not voxels[spot].any()
    voxels[spot] = Tissue.ENHANCING
    for name, values in (
        ("t1ce", np.where(spot, scan.voxels.max(), scan.voxels)),
        ("seg", BRATS_2021.encode(voxels)),
    ):
        moved = reordered(Volume(values, scan.affine).moved(POSE), AXIS_ORDERS[21])
        save(later / f"{name}.nii", moved.voxels, moved.affine)

    visits = [
        VisitFiles(later, "3 June 2025", later / "seg.nii", confirmed=True),
        VisitFiles(first, date(2025, 1, 9), mask, confirmed=True),
    ]
    summary = compare(visits, labels="brats2021").summary()
    before, after = summary["visits"]
    points = labels.grid.to_world(np.argwhere(voxels)).T
    assert mean_shift_mm(np.array(after["to_baseline_ras_mm"]) @ POSE, points) < 0.3
    assert before["enhancing_ml"] == np.count_nonzero(labels.voxels == Tissue.ENHANCING) / 1000
    assert after["enhancing_ml"] - before["enhancing_ml"] == pytest.approx(spot.sum() / 1000)
    assert (after["category"], after["new_lesions"]) == ("progressive disease", 1)
    assert after["target_volume_from_baseline_percent"] == 0
    assert after["whole_tumor_ml"] is None


def test_one_head_registers_across_skull_and_sequence_and_another_does_not(data, real_exam):
    raw = data / "raw" / "tcga_fg_6692"
    stripped = Sequence.T1CE, read_volume(next(raw.glob("brats_space/*t1c*"))).volume
    with_skull = Sequence.FLAIR, find_exams([raw / "exam"])[0].read().volumes[Sequence.FLAIR]
    assert not registered(stripped, with_skull).doubtful
    assert registered(stripped, (Sequence.T1CE, real_exam.reference)).failed


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    drawings = {
        "Doe_1": {},
        "Doe_2": {"tumor_mm": None},
        "Other": {"seed": 1, "tumor_mm": (-31, -22, 0)},
    }
    return [write_case(folder / name, **COARSE, **drawing) for name, drawing in drawings.items()]


def arguments(folders, out, masks=True):
    dates = [f"--date={day}" for day in ("2025-01-09", "24.3.2025")]
    files = [f"--mask={folder / folder.name}_seg.nii" for folder in folders if masks]
    return ["compare", *folders, *dates, *files, "-o", out]


def test_the_command_writes_and_prints_the_comparison(command, cases, tmp_path):
    status, said, _ = command(*arguments(cases[:2], tmp_path), "--confirmed")
    summary = json.loads((tmp_path / "comparison.json").read_text("utf-8"))
    before, after = csv.DictReader((tmp_path / "comparison.csv").read_text("utf-8").splitlines())
    voxels = np.count_nonzero(phantom(0, **COARSE).truth.voxels == Tissue.ENHANCING)
    assert status == 0
    assert "complete response (preliminary)" in said
    assert "Sum of products: 0 mm²" in said
    assert (summary["format"], summary["format_version"]) == ("genunet-comparison", 1)
    assert float(before["enhancing_ml"]) == pytest.approx(voxels * 2.5**3 / 1000, abs=1e-3)
    assert (after["date"], after["enhancing_from_baseline_percent"]) == ("2025-03-24", "-100.0")
    assert Image.open(tmp_path / "comparison.png").width > 1000
    assert not any(b"Doe_" in file.read_bytes() for file in tmp_path.iterdir())


def test_masks_that_are_not_said_to_be_confirmed_give_no_category(command, cases, tmp_path):
    status, said, _ = command(*arguments(cases[:2], tmp_path))
    assert status == 0
    assert "confirmed the outline of 2025-01-09 and 2025-03-24" in said
    assert "response" not in said


def test_another_head_gets_no_match_and_no_category(command, cases, tmp_path):
    status, said, _ = command(*arguments(cases[::2], tmp_path), "--confirmed")
    summary = json.loads((tmp_path / "comparison.json").read_text("utf-8"))
    assert status == 1
    assert "another person's" in said
    assert summary["visits"][1]["category"] is None
    assert all(len(lesion["visits"]) == 1 for lesion in summary["lesions"])


def test_a_dicom_export_is_dated_segmented_and_names_no_one(command, tmp_path):
    for study, day, tumor in (("1", "20250601", {}), ("2", "20250109", {"tumor_mm": None})):
        volumes = phantom(0, **COARSE, **tumor).exam.volumes
        for number, (sequence, words) in enumerate(FOUR.items(), 1):
            who = {"StudyDate": day, "PatientName": "Synthetic^Hidden"}
            datasets = slices(volumes[sequence], words, number, study, **who)
            write(tmp_path / "Hidden" / study / str(number), datasets)
    status, said, complaints = command("compare", tmp_path / "Hidden", "-o", tmp_path / "out")
    before, after = json.loads((tmp_path / "out/comparison.json").read_text("utf-8"))["visits"]
    assert status == 0
    assert (before["date"], after["date"], after["category"]) == ("2025-01-09", "2025-06-01", None)
    assert after["enhancing_ml"] > 5 > before["enhancing_ml"]
    assert "Hidden" not in said + complaints
    assert not any(b"Hidden" in file.read_bytes() for file in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ({"PatientName": "SYNTHETIC^ONE^MIDDLE", "PatientBirthDate": ""}, True),
        ({"PatientID": "B2"}, False),
        ({"PatientName": "Synthetic^Two"}, False),
        ({"PatientBirthDate": "19700103"}, False),
    ],
)
def test_dicom_visits_must_be_of_one_patient(other, same, tmp_path):
    who = {"PatientName": "Synthetic^One", "PatientID": "A1", "PatientBirthDate": "19700102"}
    first = write_study(tmp_path / "a", **who)
    second = write_study(tmp_path / "b", study="2", StudyDate="20240601", **who | other)
    if same:
        assert [given.day.month for given in find_visits([second, first])] == [1, 6]
        with pytest.raises(UsageError, match="order of the paths"):
            find_visits([VisitFiles(second, "2024-01-01"), VisitFiles(first, "2024-06-01")])
    else:
        with pytest.raises(InputError, match="different patients"):
            find_visits([first, second])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "visit 1 has no DICOM date"),
        ("--date 2025-01-09", "once for each of the 2 paths"),
        ("--date 2025-01-09 --date 3/4/2025", "2025-03-04 or 2025-04-03"),
        ("--date 2025-01-09 --date 9jan2025", "2 visits are dated 2025-01-09"),
        ("--date 2025-01-09 --date 20250310 --confirmed", "give them with --mask"),
        ("--date 2025-01-09 --date 20250310 --baseline 2025-01-10", "no visit is dated"),
        ("--disease edema", "choose enhancing or non-enhancing"),
    ],
)
def test_a_wrong_call_names_its_cause(options, cause, command, cases, tmp_path):
    status, _, complaint = command("compare", *cases[:2], "-o", tmp_path, *options.split())
    assert (status, cause in complaint) == (2, True)


def test_a_mask_may_be_cropped_but_not_from_another_grid(cases, tmp_path):
    def compared(mask):
        file = save(tmp_path / "mask_seg.nii", mask.voxels, mask.affine)
        return compare([VisitFiles(cases[0], day, file) for day in ("20250101", "20250601")])

    truth = phantom(0, **COARSE).truth
    whole = Volume(BRATS_2021.encode(truth.voxels), truth.affine)
    after = compared(whole.crop(np.s_[20:64, 9:70, 5:55])).summary()["visits"][1]
    assert after["whole_tumor_ml"] == pytest.approx(
        (whole.voxels > 0).sum() * 2.5**3 / 1e3, abs=1e-3
    )
    assert "it has a scan that the visit of 2025-01-01 has too" in after["warnings"]
    with pytest.raises(InputError, match="another visit's"):
        compared(whole.moved(POSE))
