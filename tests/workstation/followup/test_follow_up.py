import csv
import gzip
import re
import uuid
from datetime import date
from functools import cache

import nibabel as nib
import numpy as np
import pytest
from databases import sqlite_only
from django.urls import reverse
from exams import changed

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Tissue
from genunet.imaging.volume import Volume
from genunet.preprocessing.registration.poses import rigid
from genunet.sources.synthetic import draw_exam
from genunet.workstation.followup import kept
from genunet.workstation.followup.summary import account_for_report
from genunet.workstation.models import AuditEvent, FollowUpChoice, Patient, Role, StoredFile
from genunet.workstation.store import files, masks, studies

POSE = rigid(np.radians([3, -4, 12]), np.zeros(3), np.array([18, -9, 6]))
RIGHT, LEFT = (30, 20, 10), (-30, -35, 10)  # in the first visit's world


@cache
def head(seed):
    return draw_exam(seed, spacing_mm=3).exam


def outline(study, *balls, user=None):
    """Save balls of enhancing tumor as the newest version, confirmed if there is a user."""
    scan = head(0).reference
    places = scan.grid.to_world(np.moveaxis(np.indices(scan.grid.shape), 0, -1))
    voxels = np.zeros(scan.grid.shape, np.uint8)
    for center, radius in balls:
        voxels[np.linalg.norm(places - center, axis=-1) < radius] = Tissue.ENHANCING
    affine = studies.read_exam(study).reference.affine
    version = masks.add_version(study, Volume(voxels, affine), user, study.versions.count())
    if user:
        masks.confirm(version, user)
    return version


@pytest.fixture
def add_visit(patient):
    """Stores an exam as segmenting would, without the model's time."""

    def add(month, *balls, user=None, pose=POSE, seed=0, sequences=(Sequence.T1CE, Sequence.FLAIR)):
        exam = changed(head(seed), lambda scan: scan.moved(pose))
        exam = type(exam)("", {sequence: exam.volumes[sequence] for sequence in sequences})
        study = studies.add_study(patient, exam, date(2025, month, 1), uuid.uuid4().hex, None)
        stored = {studies.view_name(s): scan for s, scan in exam.volumes.items()}
        stored[studies.BRAIN] = Volume(exam.reference.voxels > 0, exam.reference.affine)
        for name, volume in stored.items():
            files.put(study, name, files.volume_bytes(volume))
        outline(study, *balls, user=user)
        return study

    return add


@pytest.fixture
def visits(add_visit, clinician):
    return [
        add_visit(1, (RIGHT, 20), user=clinician.user, pose=np.eye(4)),
        add_visit(4, (RIGHT, 11), user=clinician.user),
    ]


def page(client, patient, query=""):
    answer = client.get(reverse("follow-up", args=[patient.id]) + query)
    assert answer.status_code == 200
    return answer.text


def lines_for_report(version):
    told = account_for_report(version)
    return told.lines() if told else []


def verdict(client, patient):
    return re.search("<h1>(.*)</h1>", page(client, patient))[1]


def choose(client, patient, **fields):
    return client.post(reverse("follow-up-choice", args=[patient.id]), {"revision": 0} | fields)


def test_it_follows_the_newest_mask_and_registers_once(visits, clinician, patient, monkeypatch):
    assert verdict(clinician, patient) == "Partial response (preliminary)"
    monkeypatch.delattr(kept, "register_visit")
    earlier = visits[1].newest_version()
    newest = outline(visits[1], (RIGHT, 11), (LEFT, 9))
    assert verdict(clinician, patient) == "No category"
    assert "Check 2025-04-01" in page(clinician, patient)
    assert "No RANO category is suggested." in lines_for_report(newest)
    masks.confirm(visits[1].newest_version(), clinician.user)
    monkeypatch.undo()
    assert "category: progressive disease." in " ".join(lines_for_report(newest))
    assert "New in the outline: lesion 2 [B]" in lines_for_report(newest)[1]
    assert "category: partial response" in " ".join(lines_for_report(earlier))
    assert lines_for_report(visits[0].newest_version()) == []
    monkeypatch.delattr(kept, "survey_outline")
    assert verdict(clinician, patient) == "Progressive disease"

    table = clinician.get(reverse("follow-up-table", args=[patient.id]))
    last = list(csv.DictReader(table.text.splitlines()))[-1]
    assert (last["mask_version"], last["new_lesions"]) == ("2", "1")
    assert float(last["enhancing_ml"]) == newest.volumes_ml["enhancing"]
    assert "Synthetic" not in table.text + table["Content-Disposition"]
    actions = set(
        AuditEvent.objects.filter(patient_key=patient.id).values_list("action", flat=True)
    )
    assert {"viewed a follow-up", "downloaded a follow-up"} <= actions
    patient.delete()
    assert not StoredFile.objects.exists()


@sqlite_only
def test_images_labels_and_jumps_lie_in_the_baselines_world(visits, clinician, patient):
    text = page(clinician, patient)
    scans, labels = (
        [
            nib.Nifti1Image.from_bytes(gzip.decompress(clinician.get(url).content))
            for url in re.findall(f'data-{kind}="(.*?)"', text)
        ]
        for kind in ("image", "labels")
    )
    assert np.corrcoef([scan.get_fdata().ravel() for scan in scans])[0, 1] > 0.99
    for image in labels:
        assert np.array_equal(image.affine, scans[0].affine)
        middle = np.argwhere(image.get_fdata() == 3).mean(0)
        assert nib.affines.apply_affine(image.affine, middle) == pytest.approx(RIGHT, abs=1)
    jumps = [np.float64(jump.split(",")) for jump in re.findall('data-jump="(.*?)"', text)]
    assert jumps == [pytest.approx(RIGHT, abs=1)] * 2
    assert "Partial" in page(clinician, patient, "?show=x&visit=y&sequence=z")

    visits[1].patient = Patient.objects.create(name="Synthetic, Other", hospital_id="SYN-2")
    visits[1].save()
    assert clinician.get(re.findall('data-image="(.*?)"', text)[1]).status_code == 404


def test_choices_are_stored_audited_and_never_overwritten(visits, clinician, signed_in, patient):
    first, second = (str(study.id) for study in visits)
    viewer = signed_in(Role.VIEWER)
    assert choose(viewer, patient, baseline=second).status_code == 403
    for wrong in (
        {"baseline": "x"},
        {"disease": "edema"},
        {"left_out": str(uuid.uuid4())},
        {"baseline": first, "left_out": first},
    ):
        assert choose(clinician, patient, **wrong).status_code == 400
    assert choose(clinician, patient, baseline=second, disease="non-enhancing").status_code == 302
    assert choose(clinician, patient, baseline=first).status_code == 409
    assert visits[1].code in AuditEvent.objects.get(action="changed a follow-up").detail
    text = page(viewer, patient)
    assert "Non-enhancing disease, against the baseline of 2025-04-01" in text
    assert "/choice" not in text
    assert "is the baseline" in lines_for_report(visits[1].newest_version())[0]
    visits[1].delete()
    assert FollowUpChoice.objects.get().baseline is None
    assert "needs two exams" in page(viewer, patient)


@sqlite_only
def test_a_strange_head_stops_the_category_until_left_out(visits, add_visit, clinician, patient):
    other = add_visit(2, (RIGHT, 5), user=clinician.user, seed=1, sequences=[Sequence.T1CE])
    text = page(clinician, patient)
    assert "another person" in text
    assert f"/exams/{other.id}/on/" not in text
    assert verdict(clinician, patient) == "No category"
    scan = reverse("follow-up-scan", args=[other.id, visits[0].id, "t1ce"])
    assert clinician.get(scan).status_code == 400
    choose(clinician, patient, left_out=other.id)
    assert verdict(clinician, patient) == "Partial response (preliminary)"
    assert "exam of 2025-02-01" in " ".join(lines_for_report(visits[1].newest_version()))


@sqlite_only
def test_the_chart_has_real_dates_gaps_and_hollow_points(visits, add_visit, clinician, patient):
    add_visit(2, sequences=[Sequence.FLAIR])
    text = page(clinician, patient)
    whole, _, enhancing = re.findall("(?s)<g .*?</g>", text)
    first, second, third = map(int, re.findall(r'cx="(\d+)"', whole))
    assert (second - first) / (third - first) == pytest.approx(31 / 90, abs=0.005)
    assert (whole.count("<polyline"), whole.count("unconfirmed")) == (1, 1)
    assert (enhancing.count("<polyline"), enhancing.count("<circle")) == (2, 2)
    assert "Not evaluable" in text
    queued = studies.add_study(patient, head(0), date(2024, 12, 1), "queued", None)
    assert "The exam of 2024-12-01 has no outline yet." in page(clinician, patient)
    choose(clinician, patient, baseline=visits[0].id)
    assert verdict(clinician, patient) == "Partial response (preliminary)"
    assert (
        clinician.get(reverse("follow-up-labels", args=[queued.id, queued.id, 1])).status_code
        == 404
    )


@sqlite_only
def test_the_visits_are_drawn_in_a_browser(visits, clinician, patient, open_page):
    shown = open_page(clinician, reverse("follow-up", args=[patient.id]))
    with shown.expect_navigation():
        shown.select_option("[name=sequence]", "flair")
    for tile in shown.locator("[data-visit]").all():
        tile.locator(".tile-left", has_text="R").wait_for()
        assert tile.get_attribute("data-image").endswith("/flair")
    assert shown.locator("[data-visit]").count() == 2
