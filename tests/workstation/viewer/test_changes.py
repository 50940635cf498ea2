import gzip
from io import BytesIO

import nibabel as nib
import numpy as np
import pytest
from databases import sqlite_only

from genunet.imaging.exam import Sequence
from genunet.workstation.models import AuditEvent, Role, State, Study


def actions():
    return [(event.action, event.detail) for event in AuditEvent.objects.order_by("id")]


def test_saving_adds_a_version_on_the_scans_own_grid(desk):
    original, drawing = desk.stored().get_fdata(), desk.shown()
    drawing[10:14, 20:23, 15:17] = 3
    answer = desk.save(drawing, note="<b>rim</b> 𠮷")

    saved, version = desk.stored(2), desk.study.newest_version()
    assert np.array_equal(nib.as_closest_canonical(saved).get_fdata(), drawing)
    assert np.array_equal(saved.affine, desk.stored(1).affine)
    assert np.array_equal(desk.stored(1).get_fdata(), original)
    ml = (drawing == 3).sum() * 2.2 * 2.6 * 4.5 / 1000
    assert version.volumes_ml["enhancing"] == pytest.approx(ml, abs=0.001)
    assert (version.author, version.is_corrected) == (desk.client.user, True)
    assert f"{ml:.1f} mL" in answer.text
    assert "&lt;b&gt;rim&lt;/b&gt; 𠮷" in answer.text
    assert actions() == [("viewed exam", ""), ("saved mask", "version 2")]


def test_a_stale_change_is_refused_and_a_repeated_one_adds_nothing(desk):
    mine = desk.shown()
    theirs = np.where(mine == 2, 0, mine)
    assert [desk.save(theirs).status_code for _ in range(2)] == [200, 200]
    for stale in (desk.save(mine), desk.post("1/restore", based_on=1), desk.post("1/confirm")):
        assert stale.status_code == 409
        assert "Test clinician saved version 2" in stale.json()["error"]
    assert desk.study.versions.count() == 2

    desk.post("1/restore", based_on=2)
    assert np.array_equal(desk.shown(3), mine)
    assert "Version 3, model-labelled" in desk.post("3/confirm").text
    assert Study.objects.get().state == State.CONFIRMED
    assert ("confirmed outline", "version 3") in actions()


@sqlite_only
def test_bad_saves_are_refused(desk):
    good = desk.shown()
    specks = np.zeros_like(good)
    specks[::2, ::2, ::2] = 1
    packed = gzip.compress(good.tobytes())
    for answer, cause in [
        (desk.save(good[:-1]), "number of voxels"),
        (desk.save(np.zeros(10**7)), "number of voxels"),
        (desk.save(good + 4), "no tissue"),
        (desk.save(np.where(good, 5, 0)), "not subdivided"),
        (desk.save(specks), "separate lesions"),
        (desk.save(good, based_on="one"), "based_on"),
        (desk.save(good, note="n" * 201), "note"),
        (desk.post("save", based_on=1), "voxels"),
        (desk.post("save", based_on=1, voxels=BytesIO(b"no gzip")), "damaged"),
        (desk.post("save", based_on=1, voxels=BytesIO(packed[:-20])), "damaged"),
    ]:
        assert answer.status_code == 400
        assert cause in answer.json()["error"]
    assert desk.study.versions.count() == 1


@sqlite_only
@pytest.mark.parametrize(
    ("sequence", "allowed"), [(Sequence.FLAIR, {5}), (Sequence.T1CE, {1, 3})], ids=str
)
def test_only_assessable_tissues_are_offered_and_taken(new_desk, sequence, allowed):
    desk = new_desk(sequence)
    page, blank = desk.client.get(desk.url).text, desk.shown() * 0
    assert "not assessable" in page
    for value in (1, 2, 3, 5):
        blank[30, 40, 16] = value
        answer = desk.save(blank, desk.study.versions.count())
        assert answer.status_code == (200 if value in allowed else 400)
        assert (f'name="tissue" value="{value}"' in page) == (value in allowed)


def test_images_lie_on_the_masks_grid_and_are_recorded_once(desk):
    mask = nib.as_closest_canonical(desk.stored())
    for name in (*Sequence, "uncertainty"):
        answer = desk.client.get(f"{desk.url}/images/{name}")
        content = b"".join(answer.streaming_content)
        assert int(answer["Content-Length"]) == len(content)
        assert desk.read(content).shape == mask.shape
        assert np.allclose(desk.read(content).affine, mask.affine, atol=1e-3)
    assert actions() == [("viewed exam", "")]
    for missing in ("/images/headers", "/masks/9", "?version=x", "/panel?version=" + "9" * 30):
        assert desk.client.get(desk.url + missing).status_code == 404


@sqlite_only
def test_viewers_can_only_look(desk, signed_in):
    desk.client = signed_in(Role.VIEWER)
    page = desk.client.get(desk.url).text
    assert "data-jump" in page
    assert not any(control in page for control in ("data-edit=", "data-confirm", 'tool="brush"'))
    for action in ("save", "upload", "1/restore", "1/confirm"):
        assert desk.post(action).status_code == 403


@sqlite_only
def test_an_exam_without_an_outline_says_so(desk):
    desk.study.versions.all().delete()
    desk.study.move_to(State.QUEUED)
    assert "not yet segmented" in desk.client.get(desk.url).text
    assert desk.post("save").status_code == 404
