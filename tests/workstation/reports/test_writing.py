import io
from base64 import b64decode
from datetime import date

import numpy as np
import pytest
from databases import sqlite_only
from django.urls import reverse
from PIL import Image

from genunet.results.comparison.sentences import Account
from genunet.results.preview import COLORS
from genunet.workstation.models import (
    AuditEvent,
    FollowUpChoice,
    Patient,
    Report,
    Role,
    State,
    StoredFile,
    Study,
)
from genunet.workstation.patients import changes
from genunet.workstation.reports import content, signing
from genunet.workstation.reports.key_images import CALIPER, key_images
from genunet.workstation.store import masks
from genunet.workstation.store.studies import add_study, read_exam


def whole_ml(version):
    return f"{version.volumes_ml['whole_tumor']:.1f} mL"


def test_two_writers_never_overwrite_each_other(desk, desk_for, signed_in):
    other = desk_for(signed_in(), desk.study).open()
    assert desk.write("findings", "Mine 😀\r\nsecond\0 line") == 200
    assert other.write("findings", "Theirs") == 409
    assert other.write("findings", None) == 409
    assert other.write("impression", "Theirs") == 200
    assert desk.write("findings", "Mine 😀\nsecond line", revision="") == 200  # a retry
    texts = {key: section["text"] for key, section in desk.open().sections.items()}
    assert (texts["findings"], texts["impression"]) == ("Mine 😀\nsecond line", "Theirs")
    for bad in ({"section": "addendum"}, {"version": "x"}, {"comparison": ""}):
        fields = desk.start | {"section": "clinical", "sections": "", "text": "x"} | bad
        assert desk.client.post(desk.url("draft-text"), fields).status_code == 400
    assert desk.write("clinical", "x" * 20_001) == 400
    assert desk.client.post(desk.url("draft-images")).status_code == 400
    assert desk.client.get(desk.url("draft")[:-1] + "9" * 30).status_code == 400


def test_numbers_never_go_stale_in_silence(desk):
    first = desk.study.newest_version()
    assert whole_ml(first) in desk.sections["impression"]["text"]
    second = desk.correct()
    desk.write("findings", f"About {whole_ml(first)}.")  # on the page opened before
    desk.open()
    assert whole_ml(second) in desk.sections["impression"]["text"]
    assert whole_ml(first) not in desk.sections["impression"]["text"]
    desk.write("findings", f"Roughly {whole_ml(first)}.")
    assert "written for outline version 1" in desk.open().sections["findings"]["stale"]
    assert desk.sign() == 400
    desk.write("findings", "", checked="true")
    assert desk.sign() == 400
    desk.write("findings", None)
    assert desk.sign() == 302
    assert Report.objects.get().version == second


@sqlite_only
def test_only_what_was_read_is_signed(desk, monkeypatch):
    patient, image = desk.study.patient, key_images(desk.study, 1)[0]

    def rename():
        patient.name += "x"
        patient.save()

    for change in (
        lambda: desk.write("clinical", "More"),
        lambda: desk.client.post(desk.url("draft-images"), {"image": image.name}),
        rename,
        lambda: monkeypatch.setattr(content, "account_for_report", lambda _: Account("Larger.")),
        desk.correct,
    ):
        seen = desk.review()
        change()
        assert desk.sign(seen) == 409
    monkeypatch.setattr(signing, "whole_pdf", lambda *_: rename() or b"made meanwhile")
    assert desk.sign() == 409
    assert not desk.study.versions.filter(confirmed_at__isnull=False).exists()
    assert Report.objects.get().signed_at is None


def test_a_failed_signing_leaves_nothing(desk, monkeypatch):
    seen = desk.review()
    monkeypatch.setattr(Study, "move_to", lambda _, state: 1 / (state != State.SIGNED))
    with pytest.raises(ZeroDivisionError):
        signing.sign(desk.study, 0, desk.client.user, seen, True)
    assert not Report.objects.exists()
    assert not StoredFile.objects.filter(name__startswith="report/").exists()
    assert desk.study.newest_version().confirmed_at is None


def test_what_is_signed_stays_and_addenda_come_first(desk, desk_for, signed_in):
    study, user, first = desk.study, desk.client.user, desk.study.newest_version()
    viewer = desk_for(signed_in(Role.VIEWER), study)
    desk.write("impression", "Private until signed <b>")
    desk.client.post(desk.url("draft-images"), {"image": "1-t1ce-coronal", "shown": "false"})
    assert "no signed report" in viewer.page()
    for name in ("draft", "draft-pdf", "draft-sign", "addendum"):
        assert viewer.client.get(viewer.url(name)).status_code == 403
    assert all("DRAFT" in page for page in desk.pdf_pages("draft-pdf"))
    assert desk.sign() == 302
    study.refresh_from_db()
    assert (study.state, study.newest_version().confirmed_by) == (State.SIGNED, user)
    assert desk.write("impression", "Too late") == 409
    original, text = viewer.pdf(), " ".join(viewer.pdf_pages())
    assert "T1ce, axial" in text and "T1ce, coronal" not in text and "DRAFT" not in text

    study.patient.name, user.full_name = "Renamed, Test", "Renamed signer"
    study.patient.save()
    user.save()
    second = desk.correct()
    assert viewer.pdf() == original
    page = viewer.page()
    for expected in ("Synthetic, Test", "Test clinician", whole_ml(first), "/versions/1/csv"):
        assert expected in page
    assert "now at version 2" in page and "addendum" not in page
    assert "signed &lt;b&gt;" in viewer.client.get(viewer.url("report")).text

    addendum = desk_for(desk.client, study, 1).open()
    addendum.write("addendum", "A passing thought")
    assert "passing" not in viewer.page()
    discard = addendum.url("draft-discard")
    assert desk.client.post(discard, {"revision": ""}).status_code == 409
    assert desk.client.post(discard, addendum.sections["addendum"]).status_code == 204
    assert addendum.open().sign() == 302
    pages = viewer.pdf_pages()
    assert "version 2 replaces version 1" in pages[0] and whole_ml(second) in pages[0]
    for number, page in enumerate(pages, 1):
        assert f"Page {number} of {len(pages)}" in page and "not a medical device" in page
        is_original = "Addendum 1 · Page" not in page
        assert ("superseded" in page) == ("Synthetic, Test" in page) == is_original
        assert ("Renamed, Test" in page) != is_original
    assert "/versions/2/csv" in viewer.page()
    assert AuditEvent.objects.filter(action="signed", study_key=study.id).count() == 2
    study.patient.delete()
    assert not Report.objects.exists()


@sqlite_only
def test_the_signer_reads_the_comparison_that_signing_earns(desk, desk_for, new_study):
    desk.sign()
    later = desk_for(desk.client, new_study(day=date(2026, 6, 4))).open()
    unconfirmed = "No clinician has confirmed"
    assert unconfirmed in later.page() and unconfirmed not in later.page("draft-sign")
    assert later.study.newest_version().confirmed_at is None
    assert later.sign() == 302
    signed = later.study.reports.get()
    told = content.account_for_report(signed.version)
    assert signed.content["comparison"] == content.as_data(told)
    assert signed.content["sections"][-1]["text"].startswith(told.headline)
    assert told.category not in later.sections["impression"]["text"]  # it was unconfirmed then


@sqlite_only
def test_an_unconfirmed_outline_is_signed_only_once_it_is_said_to_be_checked(desk):
    url = desk.url("draft-sign")
    assert f"{url}?opened=1" in desk.page()
    assert "since you opened" not in desk.client.get(url, {"opened": 1}).text
    version = desk.correct()
    page = desk.client.get(url, {"opened": 1}).text
    assert "since you opened" in page and "I have checked outline version 2" in page
    assert desk.client.post(url, {"seen": desk.review()}).status_code == 400
    masks.confirm(version, desk.client.user)
    assert "I have checked" not in desk.page("draft-sign")
    assert desk.client.post(url, {"seen": desk.review()}).status_code == 302


@sqlite_only
def test_a_signed_comparison_is_flagged_when_what_it_rests_on_changes(desk, desk_for, new_study):
    patient, user = desk.study.patient, desk.client.user
    masks.confirm(desk.study.newest_version(), user)
    later = desk_for(desk.client, new_study(day=date(2026, 6, 4))).open()
    later.client.post(later.url("draft-images"), {"image": "comparison", "shown": "false"})
    later.sign()
    assert "Arithmetic" not in later.page() + " ".join(later.pdf_pages())

    def flags():
        urls = [
            reverse("worklist"),
            *(reverse(n, args=[patient.id]) for n in ("patient", "follow-up")),
        ]
        listed = ["Check the signed comparison" in desk.client.get(url).text for url in urls]
        return {*listed, "signed comparison is out of date" in later.page()}

    def add(day):
        return add_study(patient, read_exam(desk.study), day, str(day), None)

    add(date(2026, 9, 1))
    assert flags() == {False}
    for change in (
        lambda: FollowUpChoice.objects.create(patient=patient, disease="non-enhancing"),
        lambda: FollowUpChoice.objects.create(patient=patient, baseline=later.study),
        lambda: add(date(2026, 5, 1)),
    ):
        made = change()
        assert flags() == {True}
        made.delete()
    assert flags() == {False}
    between, other = add(date(2026, 5, 2)), Patient.objects.create(name="Synthetic, Other")
    for owner in (other, patient, other):
        between.refresh_from_db()
        changes.refile(between, owner, between.date, changes.filing_of(between), user)
        assert flags() == {owner == patient}
    masks.confirm(desk.correct(lambda voxels: voxels * (voxels != 3)), user)
    assert flags() == {True}
    addendum = desk_for(desk.client, later.study, 1).open()
    assert "progressive disease" in addendum.sections["addendum"]["text"]
    assert addendum.sign() == 302 and flags() == {False}
    assert "comparison with earlier visits is superseded" in later.pdf_pages()[-1]
    desk.study.delete()
    assert flags() == {True}
    assert "withdrawn" in desk_for(desk.client, later.study, 2).open().sections["addendum"]["text"]


@sqlite_only
def test_the_unknown_is_neither_zero_nor_guessed(desk):
    desk.study.sequence_names = ["flair"]
    desk.study.save()
    version = desk.correct(lambda voxels: np.uint8(4) * (voxels > 0))
    version.lesions = [version.lesions[0] | {"side": None, "position": None}] * 60
    version.save()
    desk.open()
    for text in (desk.sections["findings"]["text"], " ".join(desk.pdf_pages("draft-pdf"))):
        assert "enhancing not assessable" in text and "side uncertain" in text
        assert " 0.0 mL" not in text and "right" not in text.lower()
    assert "10 smaller lesions" in text
    desk.correct(np.zeros_like)
    assert "Not assessable: tumor core, enhancing" in desk.open().sections["impression"]["text"]
    assert desk.sign() == 302


@sqlite_only
def test_key_images_show_each_lesion_on_its_side(desk):
    def two_balls(voxels):
        grid = masks.read_labels(desk.study.newest_version()).grid
        points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
        balls = [((31, 30, 10), 12), ((-30, -40, 0), 6)]
        return sum(np.uint8(3) * (np.linalg.norm(points - c, axis=-1) < r) for c, r in balls)

    lesions = desk.correct(two_balls).lesions
    assert [lesion["side"] for lesion in lesions] == ["right", "left"]
    sources = desk.page().split("data:image/jpeg;base64,")[1:]
    size = "{longest_mm:.1f} \N{MULTIPLICATION SIGN} {perpendicular_mm:.1f} mm"
    assert key_images(desk.study, 2)[0].caption.endswith(
        size.format(**lesions[0]["diameters"]["enhancing"])
    )
    centers = []
    for source in sources:
        pixels = np.array(Image.open(io.BytesIO(b64decode(source.partition('"')[0]))), int)
        outlined = np.abs(pixels - COLORS[3]).max(2) < 50
        if source in (sources[0], sources[-1]):  # the diameters cross inside the outline
            lines = np.argwhere(np.abs(pixels - CALIPER).max(2) < 60)
            assert lines.mean(0) == pytest.approx(np.argwhere(outlined).mean(0), abs=6)
        centers.append(np.argwhere(outlined).mean(0) / len(pixels) - 0.5)
    # The patient's right is on the picture's left, and the front at the top or the left.
    axial, coronal, sagittal, *_, second = np.sign(centers).tolist()
    assert (axial, coronal[1], sagittal[1], second) == ([-1, -1], -1, -1, [1, 1])


@sqlite_only
def test_an_exam_without_an_outline_says_so(clinician, desk_for, patient):
    study = patient.studies.create(date=date(2026, 1, 1), fingerprint="x", sequence_names=["t2"])
    desk = desk_for(clinician, study)
    assert "not yet segmented" in desk.page()
    for name in ("draft", "draft-pdf", "draft-sign", "report-pdf"):
        assert clinician.get(desk.url(name)).status_code == 400
    assert desk.download("nifti").status_code == 404
