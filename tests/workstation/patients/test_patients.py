# The dotless i is meant.
# ruff: noqa: RUF001
import random
import re
from datetime import date

from databases import sqlite_only
from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone
from sources.scanner import write_volumes
from uploads import Fields, confirm, upload

from genunet.imaging.labels import Region
from genunet.workstation.intake import staging
from genunet.workstation.models import FollowUpChoice, Patient, Role, State, Study
from genunet.workstation.patients import changes
from genunet.workstation.patients.matching import namesakes
from genunet.workstation.site import current_site
from genunet.workstation.store import files, masks

PEOPLE = {
    "Synthetic-Straße, Søren": "A_100",
    "SYNTHETIC, Łucja Işıl": "A%200",
    "Синтетик, Ёлка": "AB300",
    "合成, 𠮷例": "",
    "O'Synthetic, <b>Aaron</b>": "1AB3001",
}
SEARCHES = {
    "soren STRASSE": [0], "straß": [0], "ISIL lucja": [1], "ışıl,Łuc": [1], "ЕЛК": [2], "𠮷": [3],
    "𠮸": [], "osynth": [4], "_": [0], "%": [1], "a_1": [0], "\\": [], "ab300": [2, 4],
    "1971-02-03": [1], "3.2.1971": [1], "2/3/1971": [1], "synthetic 3 Feb 1971": [1], "1972": [2],
    "14 March 2026": [0], "2026-03": [0], "2026 soren": [0], "2026 lucja": [], "2026-03-15": [],
}  # fmt: skip


def bare_study(patient, day=date(2026, 3, 14), **fields):
    fingerprint = str(Study.objects.count())
    study = patient.studies.create(
        date=day, fingerprint=fingerprint, sequence_names=["t2"], **fields
    )
    study.versions.create(number=1, volumes_ml=dict.fromkeys(Region), lesions=[])
    return study


def listed(page, model=Patient):
    before = "/patients/" if model is Patient else '/exams/|job="'
    keys = re.findall(f"(?:{before})([-0-9a-f]{{36}})", page.text)
    return [model.objects.get(id=key) for key in keys]


def sign(study, user):
    version = study.newest_version()
    study.reports.create(number=0, signed_by=user, signed_at=timezone.now(), version=version)


def test_search(signed_in):
    viewer = signed_in(Role.VIEWER)
    people = [
        Patient.objects.create(name=name, hospital_id=key, birth_date=date(1970 + n, 2, 3))
        for n, (name, key) in enumerate(PEOPLE.items())
    ]
    bare_study(people[0])
    for query, expected in SEARCHES.items():
        found = listed(viewer.post("/patients", {"query": query}))
        assert found == [people[n] for n in expected], query
    assert "<b>" not in viewer.get("/patients").text
    for odd in ({"query": "x" * 999}, {"query": "\0"}):
        assert viewer.post("/patients", odd).status_code == 400
    assert viewer.post("/patients", {"page": "9" * 30, "part": "../x"}).status_code == 200


def test_umlauts_are_found_however_they_are_spelled(clinician):
    for marked, spelled in {
        "Müller": "Mueller",
        "Jäger-Öz": "JAEGER OEZ",
        "Sø Å": "Soe Aa",
    }.items():
        both = {Patient.objects.create(name=f"Synthetic, {name}") for name in (marked, spelled)}
        for query in (marked, spelled, f"\u200e{marked.upper()}\u200b"):
            assert set(listed(clinician.post("/patients", {"query": query}))) == both, query
        assert all(set(namesakes(patient)) == both for patient in both)


def test_pages_hold_every_patient_once(clinician):
    Patient.objects.bulk_create(Patient(name="Synthetic", hospital_id=f"S{n}") for n in range(120))
    asked = ({"query": "synth", "page": page, "part": "results"} for page in (1, 2, 3))
    pages = [clinician.post("/patients", fields) for fields in asked]
    assert ["disabled>Next" in page.text for page in pages] == [False, False, True]
    assert len({patient for page in pages for patient in listed(page)}) == 120


def test_edits_never_overwrite_in_silence_nor_share_an_id(clinician, patient):
    url = f"/patients/{patient.id}/edit"
    stale = Fields(clinician.get(url)).sent
    confirm(clinician, url, name="Synthetic^Renamed", birth_date="2 Feb 1971")
    refused = clinician.post(url, stale | {"sex": "F"})
    assert (refused.status_code, Fields(refused).sent["sex"]) == (409, "F")

    new = {"name": "Synthetic, Second", "hospital_id": "syn-1", "warned": "yes"}
    assert clinician.post("/patients/new", new).status_code == 400
    clinician.post("/patients/new", new | {"hospital_id": "SYN-2"})
    assert "Another patient has that ID" in confirm(clinician, url, hospital_id="syn-2").text

    (found,) = listed(clinician.post("/patients", {"query": "renamed 1971"}))
    assert (found.name, found.hospital_id, found.sex) == ("Synthetic, Renamed", "SYN-1", "")


def test_the_worklist_puts_the_least_trustworthy_first(clinician, patient):
    assert "Nothing is waiting" in clinician.get("/").text
    studies = [bare_study(patient, state=State.REVIEW, confidence=n / 30) for n in range(25, 0, -1)]
    queued, running = bare_study(patient), bare_study(patient, state=State.RUNNING)
    confirmed, _ = (bare_study(patient, state=s) for s in (State.CONFIRMED, State.SIGNED))
    first, second = (listed(clinician.get("/", {"review": page}), Study) for page in ("x", 2))
    assert first[:20] + second == [*studies[::-1], running, queued, confirmed]


def test_the_history_and_worklist_show_the_newest_volumes(study, clinician, signed_in):
    labels = masks.read_labels(study.newest_version())
    labels.voxels[labels.voxels == 2] = 0
    version = masks.add_version(study, labels, clinician.user, 1)
    volume = f"{version.volumes_ml['whole_tumor']:.1f} mL"
    assert clinician.get("/").text.count(volume) == 2  # the whole tumor is now its core
    masks.confirm(version, clinician.user)
    page = signed_in(Role.VIEWER).get(f"/patients/{study.patient_id}").text
    assert volume in page
    assert "confirmed version 2 of the exam of 2026-03-04" in page
    assert not re.search(r'/(edit|move|delete)"|/import', page)


def test_an_exam_is_moved_or_deleted_only_until_it_is_signed(clinician, patient):
    study, other = bare_study(patient), Patient.objects.create(name="Synthetic, Other")
    FollowUpChoice.objects.create(patient=patient, baseline=study)
    url = f"/exams/{study.id}/move"
    stale = Fields(clinician.get(url)).sent
    confirm(clinician, url, patient=other.id, date="15.3.2026")
    assert clinician.post(url, stale).status_code == 409
    assert FollowUpChoice.objects.get().baseline is None

    sign(study, clinician.user)
    assert clinician.post(url, stale | {"seen": f"{other.id} 2026-03-15"}).status_code == 400
    assert clinician.post(f"/exams/{study.id}/delete").status_code == 400
    assert other.studies.get().date == date(2026, 3, 15)


def database_bytes():
    return b"".join(path.read_bytes() for path in current_site().folder.glob("*.sqlite3*"))


def test_deleting_a_patient_leaves_nothing_of_them(database, study, signed_in, tmp_path):
    admin, patient = signed_in(Role.ADMIN), study.patient
    confirm(admin, f"/patients/{patient.id}/edit", name="Synthetic, Erasable")
    sign(study, admin.user)
    FollowUpChoice.objects.create(patient=patient, baseline=study)
    upload(admin, write_volumes(tmp_path / "scans", "t2"), f"?patient={patient.id}")
    traces = [b"Erasable", b"erasable", files.get(study, "source/t2")[5000:5040]]
    assert database or all(trace in database_bytes() for trace in traces)

    url = f"/patients/{patient.id}/delete"
    assert signed_in().post(url, {"typed": "SYN-1"}).status_code == 403
    assert admin.post(url, {"typed": "SYN-2"}).status_code == 400
    assert admin.post(url, {"typed": "syn-1"}).status_code == 302

    kept = {model.__name__: model.objects.values() for model in apps.get_models()}
    assert {name for name, rows in kept.items() if rows} <= {"User", "Session", "AuditEvent"}
    assert not re.search("(?i)erasable|syn-1", str([*map(list, kept.values())]))
    assert database or not any(trace in database_bytes() for trace in traces)
    assert not any(upload.patient == str(patient.id) for upload in staging.uploads())


@sqlite_only
def test_no_copy_of_a_deleted_name_stays_in_a_page_that_was_once_split(clinician):
    rng = random.Random(1)
    names = [f"synthetic{rng.getrandbits(48):012x}" + " y" * rng.randrange(20) for _ in range(2000)]
    people = Patient.objects.bulk_create(Patient(name=name) for name in names)
    rng.shuffle(people)
    with transaction.atomic(), connection.cursor() as cursor:
        keys = [[patient.id.hex] for patient in people[601:]]
        cursor.executemany("DELETE FROM workstation_patient WHERE id = %s", keys)
    changes.delete_patient(people[600], clinician.user)
    left = set(re.findall(rb"synthetic[0-9a-f]{12}", database_bytes()))
    assert left == {patient.name.split()[0].encode() for patient in people[:600]}
    assert set(Patient.objects.all()) == set(people[:600])
