import csv
import json
import subprocess
import sys

import pytest
from sources.scanner import (
    labels_of,
    noise,
    only_exam,
    slices,
    write,
    write_study,
    write_volumes,
    zipped,
)

from genunet.errors import InputError, LaterFormatError, UsageError
from genunet.sources.key import KEY_FILE
from genunet.sources.layouts import find_exams, survey
from genunet.sources.plan import write_plan


def planned(tmp_path, edit=lambda row: None, delimiter=","):
    plan = tmp_path / "plan.csv"
    write_plan(plan, survey([tmp_path / "in"]))
    with plan.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        edit(row)
    with plan.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        table.writeheader()
        table.writerows(reversed(rows))
    return plan


@pytest.mark.parametrize("delimiter", ",;\t")
def test_an_unchanged_plan_gives_the_same_exams(tmp_path, delimiter):
    root = tmp_path / "in"
    write_volumes(write_study(root / "pacs/a"), "brainmask")
    zipped(write_study(tmp_path / "b", study="2"), root / "b.zip")
    zipped(write_volumes(tmp_path / "c", "t1", "t2"), root / "c.zip")
    write_volumes(root / "-Zürich,  two spaces", "flair", "brain_mask", "seg", "other")
    write_volumes(root / "task/imagesTr", "case", volume=noise(shape=(4, 4, 4, 2)))
    (root / "task/dataset.json").write_text(json.dumps({"modality": {"0": "T2", "1": "T1"}}))
    direct, again = find_exams([root]), find_exams([planned(tmp_path, delimiter=delimiter)])
    assert len(direct) == 5
    assert [(e.name, e.is_dicom, e.hashes()) for e in again] == [
        (e.name, e.is_dicom, e.hashes()) for e in direct
    ]


def test_a_tie_stays_a_problem_until_the_user_settles_it(tmp_path):
    write_study(tmp_path / "in", ["T1", "T1", "special"])
    with pytest.raises(InputError, match=r"leaves 't1\?' open"):
        only_exam(planned(tmp_path)).read()
    uses = {"series 1 (t1)": " T1 ", "series 2 (t1)": "T1+C", "series 3 (*)": "T2 FLAIR"}
    exam = only_exam(planned(tmp_path, lambda row: row.update(use=uses[row["image"]], exam="P1")))
    assert labels_of(exam) == dict(zip(("t1", "t1ce", "flair"), uses, strict=True))
    assert (exam.read().name, exam.identity.patient_id) == ("P1", "H4711")
    assert len(list(tmp_path.glob("plan.edited-*.csv"))) == 1


@pytest.mark.parametrize(
    ("other", "problem"),
    [({}, None), ({"StudyDate": "20250101"}, "different visits"), ({"PatientID": "2"}, "patients")],
)
def test_a_plan_joins_studies_of_one_day_only(tmp_path, other, problem):
    write(tmp_path / "in", slices() + slices(None, "FLAIR", 2, study="2", **other))
    exam = only_exam(planned(tmp_path, lambda row: row.update(exam="joined")))
    assert list(exam.sequences) == ["t2", "flair"]
    assert exam.problem is None if problem is None else problem in exam.problem


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"use": "t3"}, UsageError, "line 2: use is 't3'"),
        ({"use": "t1 t2"}, UsageError, "line 2: use is"),
        ({"exam": "../up"}, UsageError, "line 2: the exam needs a name"),
        ({"exam": ""}, UsageError, "line 2: the exam needs a name"),
        ({"source": ""}, UsageError, "line 2: the source is empty"),
        ({"channel": "first"}, UsageError, "line 2: channel is 'first'"),
        ({"plan_version": "2"}, LaterFormatError, "later genunet"),
        ({"use": "t1"}, InputError, "two images as t1"),
        ({"source": "gone.nii"}, InputError, "given as both"),
    ],
)
def test_a_faulty_plan_names_its_fault(tmp_path, change, error, message):
    write_volumes(tmp_path / "in", "t1", "t2")
    with pytest.raises(error, match=message):
        only_exam(planned(tmp_path, lambda row: row.update(change))).read()


def test_a_plan_without_its_series_or_key(tmp_path):
    plan = planned(write_study(tmp_path / "in").parent)
    (tmp_path / "in").rename(tmp_path / "moved")
    assert "no longer at the source" in only_exam(plan).problem
    (tmp_path / KEY_FILE).unlink()
    with pytest.raises(UsageError, match=f"needs the {KEY_FILE}"):
        find_exams([plan])


def test_inspect_shows_each_choice_with_its_reason(tmp_path):
    write_study(tmp_path, ["Ax T1 +C", "DWI"])
    command = [sys.executable, "-m", "genunet", "inspect", tmp_path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "t1ce series 1 (ax t1 +c), 6 x 5 x 8 at 2 x 3 x 4 mm: by its name; named as after contrast",
        "left out series 2 (dwi), 6 x 5 x 8 at 2 x 3 x 4 mm: diffusion, by its name",
        "missing T1, T2, FLAIR",
        "Exams: 1 ready, 0 with a problem",
    ]


def test_inspect_does_not_call_a_t1_alone_ready(tmp_path):
    command = [sys.executable, "-m", "genunet", "inspect", write_study(tmp_path, ["T1"])]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (1, "Exams: 0 ready, 1 with a problem")
    assert "a T1 alone" in run.stdout


def test_the_plan_is_written_though_nobody_reads_the_listing(tmp_path):
    command = [sys.executable, "-m", "genunet", "inspect", write_study(tmp_path / "in")]
    with subprocess.Popen([*command, "-o", tmp_path / "plan.csv"], stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert len(only_exam(tmp_path / "plan.csv").sequences) == 4
