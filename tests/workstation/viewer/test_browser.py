"""The viewer in Chromium. Places on the screen come from screenshots, never from its code."""

import re
from io import BytesIO

import nibabel as nib
import numpy as np
import pytest
from databases import sqlite_only
from django.templatetags.static import static
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage

from genunet.imaging.labels import Tissue
from genunet.results.preview import COLORS

pytestmark = sqlite_only
expect.set_options(timeout=60_000)

MAIN = ".tile.main"
NO_WEBGL = """const get = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
  return kind === "2d" ? get.call(this, kind, ...rest) : null;
};"""
NOTE_TEXTS = "CanvasRenderingContext2D.prototype.fillText = (text) => (window.lastText = text);"
JUMP = """(place) => {
  const button = document.body.appendChild(document.createElement("button"));
  button.dataset.jump = place.join();
  button.click();
  button.remove();
}"""


@pytest.fixture
def page(open_page, live_url, desk):
    """The viewer in a browser without WebGL, where all but 3D must work."""
    page = open_page(desk.client, static("workstation/api.js"))
    page.add_init_script(NO_WEBGL)
    page.goto(live_url + desk.url)
    expect(page.locator("#volume")).to_contain_text("3D needs WebGL2")
    return page


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def drag(page, start, end, button="left"):
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end)
    page.mouse.up(button=button)
    settle(page)


def spots(page, selector, test):
    """The (x, y) on the page of an element's pixels that pass a test, but for thin lines."""
    box = {side: round(value) for side, value in page.locator(selector).bounding_box().items()}
    pixels = np.array(Image.open(BytesIO(page.screenshot(clip=box))).convert("RGB")).astype(int)
    found = ndimage.binary_opening(test(pixels), np.ones((3, 3)))
    return np.argwhere(found)[:, ::-1] + (box["x"] + 0.5, box["y"] + 0.5)


def white(pixels):
    return (pixels == 255).all(2)


def colored(pixels):
    return np.ptp(pixels, axis=2) > 40


def nearest_mark(page, selector, spot):
    def distance(letter):
        mark = page.locator(f"{selector} > span").get_by_text(letter, exact=True).bounding_box()
        return np.hypot(mark["x"] - spot[0], mark["y"] - spot[1])

    return min("RL", key=distance)


def save(page, number):
    press(page, "Control+s")
    expect(page.locator("#status")).to_contain_text(f"Saved as version {number}")


def upload(page, desk, voxels, name):
    image = nib.Nifti1Image(voxels, nib.as_closest_canonical(desk.stored()).affine)
    page.click("[data-edit=upload]")
    page.set_input_files("#upload-file", {"name": name, "mimeType": "", "buffer": image.to_bytes()})
    page.click("#upload .primary")


def changed_places(desk, before, after):
    old, new = desk.stored(before), desk.stored(after)
    return nib.affines.apply_affine(new.affine, np.argwhere(old.get_fdata() != new.get_fdata()))


def test_a_click_on_a_landmark_paints_that_place_in_the_world(page, desk, landmarks):
    press(page, "i", "x", "b", *"[[[[[")
    for n, landmark in enumerate(landmarks):
        press(page, "0", "acs"[n % 3])
        page.evaluate(JUMP, landmark.tolist())
        drag(page, (300, 300), (400, 360), "right")  # a window in which only landmarks are white
        if n >= 3:
            before = spots(page, MAIN, white)
            page.mouse.move(*before.mean(0) + 9)
            page.keyboard.down("Control")
            for _ in range(5):
                page.mouse.wheel(0, -100)
            page.keyboard.up("Control")
            drag(page, (400, 400), (333, 441), "middle")
            page.mouse.move(0, 0)
        voxel = spots(page, MAIN, white)
        if n >= 3:
            assert len(voxel) > 5 * len(before)
            assert voxel.mean(0) - before.mean(0) == pytest.approx((-82, 26), abs=8)
        if n < 2:
            assert nearest_mark(page, MAIN, voxel.mean(0)) == "L"
        for corner in (voxel.min(0) + 1, voxel.max(0) - 1):  # half a voxel's error would miss one
            page.mouse.click(*corner)
        page.mouse.move(0, 0)
    save(page, 2)
    assert (landmarks[:, 0] < -10).all()
    assert changed_places(desk, 1, 2) == pytest.approx(landmarks, abs=0.01)


def test_the_right_sided_tumor_is_drawn_by_the_r_in_slices_and_in_3d(open_page, desk):
    mask = desk.stored()
    assert nib.affines.apply_affine(mask.affine, np.argwhere(mask.get_fdata()))[:, 0].mean() > 20
    page = open_page(desk.client, desk.url, 1000, 560)
    expect(page.locator("#volume .tile-side").first).to_have_text("R")
    press(page, "x", "o")
    page.locator("#opacity").fill("1")
    settle(page)
    assert len(spots(page, MAIN, lambda pixels: (pixels == COLORS[Tissue.ENHANCING]).all(2)))
    for tile in (MAIN, ".tile.small:has-text('Coronal')", "#volume"):
        assert nearest_mark(page, tile, spots(page, tile, colored).mean(0)) == "R"

    box = page.locator("#volume").bounding_box()
    drag(page, (box["x"] + 60, box["y"] + 50), (box["x"] - 190, box["y"] + 90))
    assert nearest_mark(page, "#volume", spots(page, "#volume", colored).mean(0)) == "R"

    drag(page, (box["x"] + 60, box["y"] + 50), (box["x"] + 460, box["y"] - 30))
    # The tumor is frontal, and a head that faces the screen's right is seen from its right.
    assert spots(page, "#volume", colored)[:, 0].mean() > box["x"] + box["width"] / 2
    assert page.locator("#volume .tile-side").all_inner_texts() == ["R near", "L far"]

    press(page, "q")
    assert page.locator(".tile:visible .tile-title").all_inner_texts() == [
        "T1",
        "T1ce",
        "T2",
        "FLAIR",
    ]
    page.evaluate("requestAnimationFrame = () => drawn++; drawn = 0")
    page.wait_for_timeout(200)
    assert page.evaluate("drawn") == 0


def test_threshold_fill_and_removal_reach_the_stored_mask(page, desk, landmarks):
    press(page, "x", "i")
    page.evaluate(JUMP, landmarks[0].tolist())
    drag(page, (300, 300), (400, 360), "right")
    spot = spots(page, MAIN, white).mean(0)
    press(page, "b", "t", *"]]]]]]")
    page.locator("#threshold-range input").first.fill("0.99")
    settle(page)
    drag(page, spot - 40, spot + 40)
    save(page, 2)
    assert changed_places(desk, 1, 2) == pytest.approx(landmarks[:1], abs=0.01)

    press(page, "t", "l")
    page.mouse.click(*spot)
    press(page, *["ArrowUp"] * 4)
    page.mouse.click(*spot)
    press(page, "f", "Control+z", "Control+Shift+z")
    edited = page.locator("[data-edited=whole_tumor]").inner_text()
    save(page, 3)
    areas = ((desk.shown(3) == 2) & (desk.shown(2) != 2)).sum((0, 1))
    assert areas[areas > 0] * 2.2 * 2.6 == pytest.approx([np.pi * 6**2] * 5, rel=0.15)
    expect(page.locator("#volumes .if-saved").first).to_have_text(edited)

    press(page, "d")
    page.mouse.click(*spot)
    expect(page.locator("#status")).to_contain_text("Removed a lesion")
    press(page, "Control+z")
    assert page.locator("#status").is_hidden()
    press(page, "Control+y")
    save(page, 4)
    assert np.array_equal(desk.shown(4), desk.shown(1))

    page.click("#version [data-version='2']")
    expect(page.locator("#correct")).to_be_hidden()
    page.click("[data-restore]")
    expect(page.locator("#status")).to_contain_text("Restored as version 5")
    page.click("[data-confirm]")
    expect(page.locator("#study-state")).to_have_text("Outline confirmed")
    assert np.array_equal(desk.shown(5), desk.shown(2))


def test_edits_outlive_failures_and_anothers_save(page, desk, signed_in, live_url):
    mine, theirs = desk.shown(), desk.shown()
    mine[20, 40, 14:17], theirs[22, 50, 14:17] = 3, 2
    upload(page, desk, mine, "mask.nii")
    expect(page.locator("#upload-tissues select")).to_have_count(3)
    page.click("#upload .primary")
    expect(page.locator("[data-edit=save]")).to_be_enabled()
    expect(page.locator("[data-confirm]")).to_be_hidden()

    with page.expect_event("dialog") as leaving:
        page.evaluate("setTimeout(() => location.reload())")
    leaving.value.dismiss()

    page.route("**/masks/save", lambda route: route.abort(), times=1)
    press(page, "Control+s")
    expect(page.locator("#status")).to_contain_text(re.compile("still here.*does not answer"))

    page.context.clear_cookies()
    press(page, "Control+s")
    expect(page.locator("#sign-in-again")).to_be_visible()
    cookies = signed_in(name="Test colleague").cookies.items()
    page.context.add_cookies([{"name": n, "value": c.value, "url": live_url} for n, c in cookies])

    desk.save(theirs)
    press(page, "Control+s")
    expect(page.locator("#conflict")).to_contain_text("Test clinician saved version 2")
    page.click("#conflict [value=both]")
    expect(page.locator("#status")).to_contain_text("now lie on version 2")
    save(page, 3)
    assert np.array_equal(desk.shown(3), np.maximum(mine, theirs))


def test_an_upload_keeps_newer_work_and_warns_by_region(page, desk):
    mine, theirs = desk.shown(), desk.shown()
    mine[20, 40, 14:17], theirs[22, 50, 14:17] = 3, 2
    desk.save(theirs)
    page.reload()
    expect(page.locator("#viewer")).not_to_have_class(re.compile("loading"))
    upload(page, desk, mine, f"{desk.study.code}-v1-labels.nii")
    expect(page.locator("#conflict")).to_contain_text("an edit of version 1")
    page.click("#conflict [value=both]")
    expect(page.locator("#status")).to_contain_text("now lie on version 2")
    save(page, 3)
    assert np.array_equal(desk.shown(3), np.maximum(mine, theirs))

    upload(page, desk, desk.shown(3), "mask.nii")
    page.locator("#upload-tissues select").last.select_option("1")  # enhancing, as core
    page.click("#upload .primary")
    expect(page.locator("#status")).to_contain_text(re.compile(r"enhancing from .* \(Dice 0.00"))
    assert "whole tumor" not in page.locator("#status").inner_text()


def test_a_narrow_window_shows_the_whole_bar_and_pans(page, landmarks):
    page.set_viewport_size({"width": 1024, "height": 700})
    press(page, "x", "i", "o")
    assert page.locator("#display").evaluate("(bar) => bar.scrollWidth <= bar.clientWidth")
    page.evaluate(JUMP, landmarks[0].tolist())
    drag(page, (300, 300), (400, 360), "right")
    before = spots(page, MAIN, white).mean(0)
    press(page, "p")
    drag(page, (300, 300), (260, 325))
    press(page, "r")
    drag(page, (60, 500), (120, 500))  # its button appears, and must not move the image
    assert spots(page, MAIN, white).mean(0) - before == pytest.approx((-40, 25), abs=1.5)


def test_a_ruler_gives_the_distance_in_the_world(page, desk, landmarks):
    page.evaluate(f"() => {{ {NOTE_TEXTS} }}")
    press(page, "c", "i", "x", "r")
    ends = []
    for landmark in landmarks[[0, 5]]:  # in different slices, so only what lies in the plane counts
        page.evaluate(JUMP, landmark.tolist())
        press(page, "0")
        drag(page, (300, 300), (400, 360), "right")
        ends.append(spots(page, MAIN, white).mean(0))
    drag(page, *ends)
    length_mm = float(page.evaluate("window.lastText").removesuffix(" mm"))
    assert length_mm == pytest.approx(np.hypot(5 * 2.6, 5 * 4.5), abs=0.6)
