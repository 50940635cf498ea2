import csv
import zipfile
from io import BytesIO

import nibabel as nib
import numpy as np
import pytest

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Tissue
from genunet.sources.label_files import label_files
from genunet.sources.names import patient_of
from genunet.sources.volume_files import SYNTHETIC_NOTICE
from genunet.training import cases as training
from genunet.workstation.models import AuditEvent, Patient, Role, Study
from genunet.workstation.store.studies import read_exam
from genunet.workstation.viewer import training_cases


def corrected(desk):
    drawing = desk.shown()
    desk.save(np.where(drawing == 3, 1, drawing))  # 1 and 2 alone fit several schemes
    return desk


def test_the_zip_unpacks_to_cases_that_training_takes(new_desk, signed_in, tmp_path, database):
    admin = signed_in(Role.ADMIN)
    assert admin.post("/training-cases/download").status_code == 400
    stranger = Patient.objects.create(name="Synthetic, Other", hospital_id="SYN-2")
    first, confirmed, restored, spilled = corrected(new_desk()), *(new_desk() for _ in range(3))
    corrected(new_desk(patient=stranger))
    confirmed.post("1/confirm")
    corrected(restored).post("1/restore", based_on=2)
    spilled.save(np.full_like(spilled.shown(), 2))
    new_desk(Sequence.FLAIR).post("1/confirm")
    Study.objects.filter(id=corrected(new_desk()).study.id).update(
        import_warnings=[SYNTHETIC_NOTICE]
    )

    assert first.client.post("/training-cases/download").status_code == 403
    assert "3 exams</strong> of 2 patients, 2 with" in admin.get("/training-cases").text
    content = b"".join(admin.post("/training-cases/download").streaming_content)
    assert AuditEvent.objects.filter(action="exported for training").count() == 3
    zipfile.ZipFile(BytesIO(content)).extractall(tmp_path)
    table = (tmp_path / "training-cases" / "cases.csv").read_text()
    rows = {row["case"][-12:]: row for row in csv.DictReader(table.splitlines())}
    assert len(rows) == 6
    assert rows[first.study.code[-12:]]["outline"] == "corrected"
    assert rows[confirmed.study.code[-12:]]["outline"] == "model-labelled, only confirmed"
    assert all(reason in table for reason in ("outside the brain", "no T1 or", "synthetic"))
    assert b"Synthetic," not in content
    assert b"SYN-" not in content

    exams, _ = training.find_labelled(tmp_path / "training-cases")
    assert (len(exams), len({patient_of(exam.case) for exam in exams})) == (3, 2)
    exam = next(exam for exam in exams if exam.name.endswith(first.study.code[-12:]))
    labels, stored = label_files(exam.labels)[0].read().voxels, first.stored().get_fdata()
    assert np.array_equal(labels == Tissue.EDEMA, stored == 2)
    original = read_exam(first.study).volumes[Sequence.T2].voxels
    assert np.array_equal(nib.load(next(exam.folder.glob("*_t2.*"))).dataobj, original)
    if database is None:  # the same files from either database
        [case] = training.check_and_cache([exam], None, 2.0, tmp_path / "cache", lambda: None)
        assert [count > 0 for count in case.facts["counts"]] == [True, True, True, False]


def test_the_export_is_no_laxer_than_training():
    assert pytest.approx(training.MIN_LABELS_IN_BRAIN + 0.01) == training_cases.LEAST_SHARE_IN_BRAIN
