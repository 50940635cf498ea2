"""PACS exports as wholes: patients, visits, archives and privacy."""

import csv
import logging
import os
import pickle
import shutil
import subprocess
import sys
import warnings
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest
from pydicom import config
from pydicom.fileset import FileSet
from sources.scanner import (
    FOUR,
    assert_same_in_world,
    noise,
    only_exam,
    slices,
    write,
    write_study,
    write_volumes,
    zipped,
)

from genunet.errors import InputError, UsageError
from genunet.imaging.exam import Sequence
from genunet.sources import archives
from genunet.sources.key import KEY_FILE, write_key
from genunet.sources.layouts import exam_from_files, find_exams, survey


def key_rows(folder):
    with (folder / KEY_FILE).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "other",
    [
        {"study": "2"},
        {"StudyDate": "20240601"},
        {"PatientID": "H4712"},
        {"PatientName": "Roe^Ann"},
        {"PatientBirthDate": "19800101"},
    ],
)
def test_patients_and_visits_in_one_folder_stay_apart(tmp_path, other):
    write(tmp_path, slices() + slices(None, "FLAIR", 2, **other))
    assert sorted(list(exam.sequences) for exam in find_exams([tmp_path])) == [["flair"], ["t2"]]


def test_an_exam_is_the_same_from_any_folder_or_archive(tmp_path, monkeypatch):
    plain = write_study(tmp_path / "plain")
    (plain / "README.TXT").write_text("Run the viewer")
    (plain / "VIEWER").write_bytes(b"MZ" + bytes(500))
    archive = zipped(plain, tmp_path / "holder/deep/export.zip")
    nested = zipped(tmp_path / "holder", tmp_path / "outer.zip")
    monkeypatch.chdir(tmp_path)
    places = (plain, archive.relative_to(tmp_path), tmp_path / "holder", nested, tmp_path)
    exams = [pickle.loads(pickle.dumps(only_exam(place))) for place in places]
    monkeypatch.chdir(plain)
    for exam in exams:
        assert (exam.name, exam.hashes(), exam.warnings) == (exams[0].name, exams[0].hashes(), ())
        assert exam.is_dicom
        for number, sequence in enumerate(FOUR, 1):
            assert_same_in_world(exam.read().volumes[sequence], noise(number))
    positions = [d.ImagePositionPatient[2] for d in exams[3].source_datasets(Sequence.T2)]
    assert positions == list(range(5, 37, 4))


def test_a_dicomdir_stands_for_its_folder(tmp_path):
    files = FileSet()
    for dataset in slices(StudyTime="1200", StudyID="1", AccessionNumber=""):
        files.add(dataset)
    files.write(tmp_path)
    exam = only_exam(tmp_path / "DICOMDIR").read()
    assert (list(exam.volumes), exam.warnings) == (["t2"], ())


def test_a_ct_is_no_exam_unless_it_is_all_that_a_patient_has(tmp_path):
    write(tmp_path, slices() + slices(study="2", Modality="CT"))
    assert only_exam(tmp_path).problem is None
    write(tmp_path, slices(study="3", Modality="CT", PatientID="other"))
    assert next(e.problem for e in find_exams([tmp_path]) if e.problem).endswith("CT, not MR")


def test_named_series_of_two_patients_or_visits_are_refused(tmp_path):
    write(tmp_path / "a", slices())
    write(tmp_path / "same day", slices(study="2"))
    write(tmp_path / "visits", slices(study="3", StudyDate="20240601"))
    write(tmp_path / "patients", slices(study="4", PatientID="other"))
    exam = exam_from_files({"t1ce": tmp_path / "a", "t2": tmp_path / "same day"})
    assert (exam.problem, exam.name) == (None, only_exam(tmp_path / "a").name)
    for other in ("visits", "patients"):
        with pytest.raises(InputError, match=f"different {other}"):
            exam_from_files({"t1": tmp_path / "a", "t2": tmp_path / other}).read()
    with pytest.raises(InputError, match="given as both T1 and T2"):
        exam_from_files({"t1": tmp_path / "a", "t2": tmp_path / "a"}).read()
    with pytest.raises(UsageError, match="holds 4 DICOM series"):
        exam_from_files({"t1": tmp_path})


def test_a_brain_mask_beside_one_study_is_its_own(tmp_path):
    before = only_exam(write_study(tmp_path / "dicom")).hashes()
    write_volumes(tmp_path, "brainmask")
    exam = only_exam(tmp_path)
    assert np.array_equal(exam.read().brain_mask.voxels, noise().voxels > 0)
    assert exam.hashes().keys() - before.keys() == {"brain_mask"}
    write_study(tmp_path / "second", study="2")
    assert [exam.brain_mask for exam in find_exams([tmp_path])] == [None, None]


def test_progress_counts_every_file_and_pixels_stay_unread(tmp_path, monkeypatch):
    write(tmp_path, slices(noise(shape=(128, 128, 60))))
    counts, furthest = [], []

    @contextmanager
    def progress(description, total):
        yield lambda: counts.append(total)

    @contextmanager
    def watched(path):
        with path.open("rb") as file:
            yield file
            furthest.append(file.tell())

    monkeypatch.setattr(archives, "open_file", watched)
    assert list(find_exams([tmp_path], progress=progress)[0].sequences) == ["t2"]
    assert counts == [60] * 60
    assert max(furthest) < 1100  # of 33,000 bytes


@pytest.mark.parametrize("name", ["../t1.nii", "a/../../t1.nii", "/t1.nii", "..\\t1", "C:/t1.nii"])
def test_an_archive_that_escapes_its_folder_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr(name, "x")
    assert "escapes its folder" in only_exam(tmp_path).problem
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


@pytest.mark.parametrize(
    ("sizes", "limit"), [([5e9], "limit of 4 GB"), ([1e9] * 3, "limit of 2 GB")]
)
def test_an_archive_that_unpacks_past_a_limit_is_refused(tmp_path, sizes, limit):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        for i, size in enumerate(sizes):
            file.writestr(str(i), "x")
            file.getinfo(str(i)).file_size = int(size)
    assert limit in only_exam(tmp_path / "a.zip").problem


def test_archives_nested_too_deep_or_cut_short_are_refused(tmp_path):
    folder = write_volumes(tmp_path / "0", "t1")
    for depth in "123":
        folder = zipped(folder, tmp_path / depth / "a.zip").parent
    assert "nested deeper" in only_exam(folder).problem
    archive = tmp_path / "1/a.zip"
    archive.write_bytes(archive.read_bytes()[:-30])
    assert "truncated" in only_exam(archive).problem


def test_volumes_in_archives(tmp_path):
    folder = write_volumes(tmp_path / "case", "t1.nii.gz", "flair.nii")
    exam = only_exam(zipped(folder, tmp_path / "packed/p7.zip"))
    assert (exam.name, exam.hashes()) == ("p7", only_exam(folder).hashes())
    assert_same_in_world(exam.read().reference, noise(1))
    shutil.copytree(folder, tmp_path / "packed/p7")
    assert only_exam(tmp_path / "packed").folder.name == "p7"


def test_the_key_is_private_and_adds_up(tmp_path):
    out = tmp_path / "out"
    assert write_key(out, [only_exam(write_volumes(tmp_path / "nifti", "t1"))]) is None
    assert not out.exists()
    later = only_exam(write_study(tmp_path / "b", study="2", StudyDate="20250101"))
    first = only_exam(write_study(tmp_path / "a"))
    for exam in (later, first, first):
        write_key(out, [exam])
    assert [list(row.values())[:6] for row in key_rows(out)] == [
        [first.name, "Müller^Hans", "H4711", "19560312", "20240101", str(tmp_path / "a")],
        [later.name, "Müller^Hans", "H4711", "19560312", "20250101", str(tmp_path / "b")],
    ]
    assert os.name == "nt" or (out / KEY_FILE).stat().st_mode & 0o777 == 0o600
    (out / KEY_FILE).write_bytes(b"\xff saved otherwise")
    write_key(out, [first])
    assert len(key_rows(out)) == 1
    assert [path.read_bytes()[2:] for path in out.glob("*edited*")] == [b"saved otherwise"]


def test_names_and_birth_dates_appear_only_in_the_key(tmp_path, caplog):
    home = tmp_path / "export/MUELLER_HANS_19560312"
    descriptions = ["T1 Mueller 12.03.1956", "T2 hans", "Müller special", "FLAIR H4711"]
    with config.disable_value_validation():
        write_study(home, descriptions, SpecificCharacterSet="ISO_IR 192", StudyDate="Mueller")
    for path in (home / "S2").iterdir():
        path.rename(path.with_name(f"Mueller{path.name}.dcm"))
    write_volumes(home, "Mueller_brainmask")
    zipped(write_study(tmp_path / "more", study="2"), tmp_path / "export/Mueller.zip")
    (tmp_path / "export/Hans.zip").write_bytes(b"PK")
    command = [sys.executable, "-m", "genunet", "inspect", tmp_path / "export"]
    run = subprocess.run([*command, "-o", tmp_path / "plan.csv"], capture_output=True, text=True)
    assert "2 ready, 1 with a problem" in run.stdout
    said = [run.stdout, run.stderr, (tmp_path / "plan.csv").read_text("utf-8")]
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(record=True) as caught:
        exams = find_exams([tmp_path / "export"])
        next((home / "S2").iterdir()).unlink()
        for exam in exams:
            for step in (exam.hashes, exam.read):
                try:
                    step()
                except InputError as error:
                    said.append(str(error))
    said += [repr(exams), caplog.text, *(str(warning.message) for warning in caught)]
    text = "\n".join(said).casefold()
    assert "cannot be read: no such file" in text
    assert [word for word in ("ller", "hans", "1956", "4711") if word in text] == []
    assert {row["source"].rpartition(os.sep)[2] for row in key_rows(tmp_path)} >= {"Hans.zip"}


@pytest.mark.parametrize("blank", ["PatientBirthDate", "StudyDate"])
def test_a_blank_date_makes_no_second_exam(tmp_path, blank):
    write(tmp_path, slices())
    name = only_exam(tmp_path).name
    write(tmp_path, slices(None, "FLAIR", 2, **{blank: ""}))
    assert (only_exam(tmp_path).name, len(only_exam(tmp_path).sequences)) == (name, 2)
    write(tmp_path, slices(None, "T1", 3, **{blank: "19800101"}))
    assert len(find_exams([tmp_path])) == 3  # it could belong to either


@pytest.mark.parametrize("ending", [".7z", ".tar.gz", ".RAR"])
def test_other_archives_are_listed_without_their_names(tmp_path, ending):
    folder = tmp_path / "export"
    folder.mkdir()
    (folder / f"Mueller{ending}").write_bytes(b"packed")
    for place in (folder, folder / f"Mueller{ending}", zipped(folder, tmp_path / "outer.zip")):
        exam = only_exam(place)
        assert "not opened" in exam.problem
        assert "Mueller" not in exam.name + exam.problem
    write_study(folder / "Mueller")
    assert only_exam(folder).problem is None


def test_a_data_sets_own_download_is_listed_but_no_exam(tmp_path):
    write_volumes(tmp_path / "case", "t2", "seg")
    (tmp_path / "download.tar").write_bytes(b"packed")
    assert only_exam(tmp_path).name == "case"
    assert "not opened" in survey([tmp_path])[-1].exam.problem
