import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from io import BytesIO

import numpy as np
import pytest
from databases import sqlite_only
from django.db import connection
from PIL import Image
from servers import wait_for
from sources.scanner import FOUR, noise, write_study, write_volumes, zipped
from uploads import SCRIPT, Fields, confirm, start, upload

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Volume
from genunet.workstation.intake import limits, offers, staging, sweeping
from genunet.workstation.models import AuditEvent, Patient, Role, State, Study, User
from genunet.workstation.site import current_site
from genunet.workstation.store.studies import read_exam

UPLOADS = current_site().folder / "workstation.uploads"
WHO = {"PatientName": "Synthetic^Zoë", "PatientID": "SYN-7", "PatientBirthDate": "19560312"}
TYPED = {"name": "Synthetic, Typed", "hospital_id": "SYN-9", "date": "24 March 2026"}


@pytest.fixture(autouse=True)
def no_uploads():
    shutil.rmtree(UPLOADS, ignore_errors=True)


@pytest.fixture
def visit(tmp_path):
    """Writes a DICOM study whose pixels are its own."""

    def write(number=1, descriptions=None, **attributes):
        folder = tmp_path / "export" / f"visit{number}"
        return write_study(
            folder, descriptions, study=str(number), RescaleSlope=number, **WHO | attributes
        )

    return write


def test_a_dicom_folder_is_confirmed_stored_and_unstaged(clinician, visit):
    url = upload(clinician, visit(PatientSex="F"), batch=5000)
    offers._remembered.clear()  # as after a restart
    page = clinician.get(url)
    assert "6 x 5 x 8 at 2 x 3 x 4 mm" in page.text
    thumbnails = re.findall('src="(/import/.*?)"', page.text)
    sizes = [Image.open(BytesIO(clinician.get(src).content)).size for src in thumbnails]
    assert sizes == [(116, 144)] * 4  # 12 mm wide and 15 mm long

    answer = confirm(clinician, url)

    study = Study.objects.get()
    who = study.patient
    assert answer.url == f"/patients/{who.id}"
    assert (who.name, who.hospital_id, who.sex) == ("Synthetic, Zoë", "SYN-7", "F")
    assert (who.birth_date, study.date) == (date(1956, 3, 12), date(2024, 1, 1))
    assert (study.state, study.is_dicom) == (State.QUEUED, True)
    for number, sequence in enumerate(FOUR, 1):
        assert np.array_equal(read_exam(study).volumes[sequence].voxels, noise(number).voxels)
    assert AuditEvent.objects.filter(action="imported an exam", study_key=study.id).count() == 1
    assert not list(UPLOADS.iterdir())
    assert clinician.post(url, Fields(page).sent).url == "/"  # a second click
    assert Study.objects.count() == 1


@sqlite_only
def test_an_exam_is_flagged_for_as_long_as_the_scanner_contradicts_its_patient(clinician, visit):
    confirm(clinician, upload(clinician, visit()))
    study = Study.objects.get()

    def flagged(**details):
        Patient.objects.update(**details)
        paths = f"/patients/{study.patient_id}", f"/exams/{study.id}/report"
        return {"another person's exam" in clinician.get(path).text for path in paths}

    assert flagged(name="SYNTHETIC, Zoe") == {False}
    assert flagged(name="Synthetic, Other") == {True}
    assert flagged(name="Synthetic, Zoë", birth_date=date(1956, 12, 3)) == {True}
    assert flagged(birth_date=None) == {False}
    assert flagged(id_key="another") == {True}
    Study.objects.update(scanned_as={"name": "Anonymous", "hospital_id": "", "birth_date": ""})
    assert flagged(name="Synthetic, Other") == {False}


def test_the_same_exam_in_any_other_form_is_no_new_one(clinician, visit, tmp_path):
    folder = visit(descriptions=[*FOUR.values(), "localizer"])
    confirm(clinician, upload(clinician, folder))
    turned = Volume(
        noise(4).voxels[::-1].astype(np.float32), noise(4).affine @ np.diag([-1, 1, 1, 1])
    )
    copies = [
        zipped(folder, tmp_path / "renamed.zip"),
        write_study(tmp_path / "anonymized", study="8", PatientName="Other", PatientID="B2"),
        write_study(tmp_path / "other series", ["FLAIR"], RescaleSlope=9, **WHO),
        write_volumes(tmp_path / "converted", "flair", volume=turned),
    ]
    for copy in copies:
        answer = confirm(clinician, upload(clinician, copy), patient="new", **TYPED)
        assert answer.status_code == 409, copy
        assert f"/patients/{Study.objects.get().patient_id}" in answer.text
    assert Patient.objects.count() == 1


@pytest.mark.parametrize(("second", "exams"), [(1, 1), (2, 2)])
def test_two_users_at_once_make_one_patient_and_no_duplicate(signed_in, visit, second, exams):
    clients, folders = (signed_in(), signed_in()), {n: visit(n) for n in {1, second}}
    urls = [upload(client, folders[n]) for client, n in zip(clients, (1, second), strict=True)]
    forms = [Fields(client.get(url)).sent for client, url in zip(clients, urls, strict=True)]

    def post(client, url, form):
        status = client.post(url, form).status_code
        connection.close()
        return status

    with ThreadPoolExecutor() as pool:
        statuses = sorted(pool.map(post, clients, urls, forms))
    assert statuses == [302, 409 if exams == 1 else 302]
    assert (Patient.objects.count(), Study.objects.count()) == (1, exams)


def test_one_upload_of_several_patients_and_spellings(clinician, visit):
    visit(1)
    visit(2, PatientName="SYNTHETIC ZOE^^", PatientID="syn-7", PatientBirthDate="")
    visit(3, PatientName="Synthetic^Other", PatientID="SYN-8")
    visit(4, PatientName="", PatientID="")
    export = visit(5, PatientName="", PatientID="").parent
    url = upload(clinician, export)
    for _ in range(4):
        url = clinician.get(confirm(clinician, url).url).url
    assert confirm(clinician, url).url == "/"
    assert sorted(p.studies.count() for p in Patient.objects.all()) == [1, 1, 1, 2]


@sqlite_only
@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"PatientName": "Synthetic^Zora"}, "another name"),
        ({"PatientBirthDate": "19561203"}, "another birth date"),
        ({"PatientName": "Anonymous"}, "no name to go by"),
        ({"PatientID": "0SYN-7"}, "another ID"),
    ],
)
def test_a_doubtful_match_is_put_to_the_user(clinician, visit, change, doubt):
    known = Patient.objects.create(
        name="Synthetic, Zoe", hospital_id="SYN-7", birth_date=date(1956, 3, 12)
    )
    url = upload(clinician, visit(**change))
    page = clinician.get(url)
    assert doubt in page.text
    assert "patient" not in Fields(page).sent
    for unwarned in ({}, {"patient": "new"}, {"patient": str(known.id)}):
        assert confirm(clinician, url, **unwarned).status_code == 400
    confirm(clinician, url, patient=Fields(page).radios[0])
    assert Study.objects.get().patient == Patient.objects.get() == known


@sqlite_only
def test_another_patients_exam_is_not_filed_under_the_one_started_from(clinician, patient, visit):
    url = upload(clinician, visit(), f"?patient={patient.id}")
    assert confirm(clinician, url).status_code == 400
    assert not Study.objects.exists()


@sqlite_only
@pytest.mark.parametrize("apart", [False, True])
def test_volume_files_whose_names_say_nothing(clinician, patient, tmp_path, apart):
    for seed, name in enumerate("abc"):
        write_volumes(tmp_path / "scans" / (name * apart), name, volume=noise(seed))
    url = upload(clinician, tmp_path / "scans", f"?patient={patient.id}")
    page = clinician.get(url)
    assert "inspect" not in page.text
    a, b, _ = (field for field in Fields(page).sent if field.startswith("use-"))
    good = {a: "flair", b: "t2", "date": "3 April 2026"}
    for change, told in (
        ({a: "", b: ""}, "choose which image"),
        ({a: "t1", b: ""}, "a T1 alone"),
        ({b: "flair"}, "two images are chosen as the FLAIR"),
        ({b: "nonsense"}, "choose what b.nii"),
        ({"date": "03/04/2026"}, "may mean 4 March 2026 or 3 April 2026"),
        ({"date": "1969-01-01"}, "before the patient"),
        ({"patient": "nobody"}, "choose the patient"),
    ):
        answer = confirm(clinician, url, **good | change)
        assert (answer.status_code, told in answer.text) == (400, True), told
    assert "not assessable: tumor core, enhancing" in page.text
    confirm(clinician, url, **good)
    study = patient.studies.get()
    assert (study.date, study.import_warnings) == (date(2026, 4, 3), [])
    assert np.array_equal(read_exam(study).volumes[Sequence.FLAIR].voxels, noise(0).voxels)


@sqlite_only
def test_between_equal_series_the_user_must_choose(clinician, visit):
    url = upload(clinician, visit(descriptions=["FLAIR", "FLAIR"]))
    first, second = (k for k, use in Fields(clinician.get(url)).sent.items() if use == "?")
    assert confirm(clinician, url).status_code == 400
    confirm(clinician, url, **{first: "", second: "flair"})
    assert np.array_equal(read_exam(Study.objects.get()).reference.voxels, noise(2).voxels)


@sqlite_only
def test_bad_uploads_are_refused_and_leave_nothing(clinician, signed_in):
    def begin(files):
        return clinician.post("/import/start", json.dumps(files), **SCRIPT)

    for files in (
        *([], {}, [["a"]], [["a", -1]], [["", 1]], [["../a", 1]], [["a/" * 40, 1]]),
        *([["a", 1], ["A", 1]], [["a", 1], ["a/b", 1]], [["a", limits.MAX_UPLOAD_BYTES + 1]]),
    ):
        assert begin(files).status_code == 400, files
    assert start(signed_in(Role.VIEWER), {"a": b"1"}).status_code == 403

    url = start(clinician, {"/C:/nul/" + "é" * 200 + "?.txt": b"12345678"}).json()["url"]
    assert signed_in().post(f"{url}/bytes/0", b"1234", **SCRIPT).status_code == 400
    for offset, status in ((4, 400), (0, 200), (0, 200), (5, 400), (4, 200)):
        assert clinician.post(f"{url}/bytes/{offset}", b"1234", **SCRIPT).status_code == status
    assert "no exam was found" in clinician.post(f"{url}/finish", **SCRIPT).json()["error"]

    url = start(clinician, {"a.dcm": b"12"}).json()["url"]
    assert "cut off" in clinician.post(f"{url}/finish", **SCRIPT).json()["error"]
    assert not list(UPLOADS.iterdir())


@sqlite_only
def test_an_upload_goes_when_discarded_or_a_day_old(clinician, visit):
    folder = visit()
    urls = [upload(clinician, folder).partition("/exams")[0] for _ in range(3)]
    _, old, fresh = staging.uploads()
    clinician.post(f"{urls[0]}/discard")
    os.utime(old.folder / staging.LISTING, (0, old.started - limits.KEPT_SECONDS - 1))
    staging.remove_expired()
    assert list(UPLOADS.iterdir()) == [fresh.folder]
    assert urls[2] in clinician.get("/import").text


def test_an_upload_goes_when_another_workstation_deletes_its_patient(clinician, visit, monkeypatch):
    known = Patient.objects.create(name="Synthetic, Zoë", hospital_id="SYN-7")
    pasted = {"PatientID": "\u200eSYN\u20137", "SpecificCharacterSet": "ISO_IR 192"}
    upload(clinician, visit(1, **pasted))
    upload(clinician, visit(2, PatientID="SYN-8", PatientName="Synthetic^Other"))
    sweeping.remove_orphans()
    _, unrelated = staging.uploads()
    known.delete()
    monkeypatch.setattr(sweeping, "SWEEP_SECONDS", 0.05)
    with sweeping.sweeping():
        wait_for(lambda: list(UPLOADS.iterdir()) == [unrelated.folder], 20)


@sqlite_only
def test_an_upload_is_not_for_another_databases_user_of_that_number(clinician, visit):
    url, number = upload(clinician, visit()), clinician.user.id
    assert f"{staging.uploads()[0].size / 1000:.1f} kB" in clinician.get("/import").text
    clinician.user.delete()
    clinician.force_login(User.objects.create(id=number, username="other", role=Role.CLINICIAN))
    assert clinician.get(url).url == "/" and "Continue" not in clinician.get("/import").text


@sqlite_only
@pytest.mark.parametrize("name", ["t1.nii.gz", "scan.nii.gz", "t2.nii", "flair.nrrd"])
def test_an_upload_of_only_a_broken_file_says_so(clinician, tmp_path, name):
    (whole,) = write_volumes(tmp_path / "scans", "t1").iterdir()
    for content in (b"", b"no image", whole.read_bytes()[:-40]):
        url = start(clinician, {name: content}).json()["url"]
        clinician.post(f"{url}/bytes/0", content, **SCRIPT)
        error = clinician.post(f"{url}/finish", **SCRIPT).json()["error"]
        assert name in error and not list(UPLOADS.iterdir())


@sqlite_only
def test_in_a_browser_from_a_folder_to_its_job_and_a_search(
    clinician, open_page, visit, monkeypatch
):
    monkeypatch.setattr(limits, "BATCH_BYTES", 9000)
    page = open_page(clinician, "/import")
    page.set_input_files("#folder", visit())
    page.locator("select[name^=use-]").nth(1).select_option("")
    assert "No T1ce; not assessable: tumor core, enhancing" in page.inner_text("#missing")
    page.click("#import")
    page.wait_for_selector("[data-job]")
    assert Study.objects.get().sequence_names == ["t1", "t2", "flair"]
    Study.objects.update(state=State.RUNNING, stage="Outlining", progress=40)
    page.get_by_text("Outlining").wait_for()
    assert page.locator("[data-state-of]").inner_text() == "Segmenting"
    Study.objects.update(state=State.FAILED, error="no brain")
    page.get_by_text("Try again").wait_for()

    page.click("nav >> text=Patients")
    page.fill("[type=search]", "nobody")
    page.get_by_text("No patient matches").wait_for()
    page.fill("[type=search]", "zoe 1.1.2024")
    page.get_by_text("Synthetic, Zoë").wait_for()
    assert page.url.endswith("/patients")
