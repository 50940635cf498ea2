"""From the printed link to a signed PDF, in Chromium, on a real server and real oblique exams."""

import re
import zipfile
from io import BytesIO

import nibabel as nib
import numpy as np
import pydicom
import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader
from scipy import ndimage, optimize
from servers import Workstation
from visitors import PASSWORDS

MAIN = ".tile.main"
PATIENCE_MS = 180_000
LPS_TO_RAS = np.diag([-1, -1, 1, 1])
IMPRESSION = "Größe <unverändert> & no mass effect."


class Reader:
    """One user's tab, with all that it asked for and complained of."""

    def __init__(self, page, server):
        self.page, self.server, self.seen, self.faults = page, server, [], []
        page.set_default_timeout(PATIENCE_MS)
        page.context.on("request", lambda request: self.seen.append(request.url))
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("pageerror", lambda error: self.faults.append(error))
        page.goto(server.link)
        self.fill(username="chief", full_name="Test Reader", **PASSWORDS)
        self.click("Save and sign in")

    def fill(self, **fields):
        for name, value in fields.items():
            self.page.fill(f"[name={name}]", value)

    def click(self, text):
        self.page.locator("a:visible, button:visible", has_text=re.compile(text)).first.click()

    def download(self, text):
        with self.page.expect_download() as started:
            self.click(text)
        saved = self.server.folder / started.value.suggested_filename
        started.value.save_as(saved)
        self.seen.append(f"{self.server.url}/{saved.name}")
        return saved

    def import_and_open(self, chooser, path, **details):
        self.click("Import")
        self.page.wait_for_load_state()
        self.page.set_input_files(chooser, path)
        self.page.wait_for_selector("#import")
        self.fill(**details)
        self.page.click("#import")
        self.click("Viewer")  # which shows once the exam is segmented
        self.page.wait_for_selector("#viewer:not(.loading)")

    def paint(self, scan, voxel):
        """`scan` is in RAS order. Where it lies on the screen comes from a screenshot."""
        page, (i, j, k) = self.page, voxel
        page.wait_for_selector("#volume .tile-side:has-text('R')")
        for key in "gxb[[[[[":  # one tile, no crosshair, and the smallest brush
            page.keyboard.press(key)
        place = page.locator(f"{MAIN} .tile-place")
        shown = int(re.search(r"(\d+)/", place.inner_text())[1]) - 1
        for _ in range(abs(k - shown)):
            page.keyboard.press("ArrowUp" if k > shown else "ArrowDown")
        expect(place).to_contain_text(f"{k + 1}/{scan.shape[2]}", timeout=PATIENCE_MS)
        screen = np.asarray(Image.open(BytesIO(page.screenshot())).convert("L"), float)
        pictures = np.asarray(scan.dataobj, float)[::-1, ::-1].T  # nose up, right on the left
        box = page.locator(MAIN).bounding_box()
        scale, left, top = locate(pictures[k - 1 : k + 2], screen, box)
        column, row = scan.shape[0] - 1 - i, scan.shape[1] - 1 - j
        page.mouse.click(left + scale * column + 0.5, top + scale * row + 0.5)
        page.keyboard.press("Control+s")
        expect(page.locator("#status")).to_contain_text("as version 2", timeout=PATIENCE_MS)

    def sign(self):
        """Gives the PDF's text."""
        self.click("Report")
        self.page.wait_for_load_state()
        self.page.fill("#impression", IMPRESSION)
        self.click("Review and sign")
        self.page.get_by_label("I have checked outline version 2").check()
        self.click("Sign as")
        pages = PdfReader(self.download("Download PDF")).pages
        text = " ".join(page.extract_text() for page in pages)
        return " ".join(re.sub("[\u2066-\u2069]", "", text).split())

    def check_discretion(self, *details):
        ours = (f"{self.server.url}/", f"blob:{self.server.url}/", "data:")
        assert [url for url in self.seen if not url.startswith(ours)] == self.faults == []
        urls = " ".join(url for url in self.seen if not url.startswith("data:"))
        assert [
            detail for detail in details if detail in (urls + self.server.printed).lower()
        ] == []
        assert self.server.printed.endswith("stops it)\n")


def locate(three, screen, box):
    """The scale and corner at which the middle slice, and no neighbor or mirror of it, is shown."""
    x, y, width, height = (round(box[side]) for side in ("x", "y", "width", "height"))
    tile = screen[y : y + height, x : x + width]

    def likeness(picture, scale, left, top):
        where = np.indices(picture.shape) * scale + np.reshape([top, left], (2, 1, 1))
        sampled = ndimage.map_coordinates(tile, where, order=1, cval=np.nan)
        inside = np.isfinite(sampled)
        clipped = picture.clip(max=np.percentile(picture, 98))
        return np.corrcoef(clipped[inside], sampled[inside])[0, 1]

    def head(picture):
        pieces = ndimage.label(ndimage.binary_fill_holes(picture > 0.5 * picture.mean()))[0]
        spots = np.argwhere(pieces == np.bincount(pieces[pieces > 0]).argmax())[:, ::-1]
        return spots.mean(0), spots[:, 0].std()

    (center, size), (shown_center, shown_size) = head(three[1]), head(tile)
    guess = np.array([shown_size / size, *(shown_center - center * shown_size / size)])
    steps = {"initial_simplex": guess + np.vstack([np.zeros(3), np.diag([0.1, 8, 8])])}
    best = optimize.minimize(
        lambda fit: -likeness(three[1], *fit), guess, method="Nelder-Mead", options=steps
    )
    others = (three[0], three[2], three[1][:, ::-1])
    assert -best.fun > max(0.97, *(likeness(other, *best.x) for other in others))
    return best.x + np.array([0, x, y])


def plane_affine(orientation, spacing, position, step=(0, 0, 0)):
    """From DICOM's column, row and slice to RAS."""
    across, down = np.reshape(orientation, (2, 3))
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * spacing[1], down * spacing[0], step, position])
    return LPS_TO_RAS @ affine


def dicom_scan(archive, series):
    with zipfile.ZipFile(archive) as opened:
        names = sorted(name for name in opened.namelist() if series in name and ".dcm" in name)
        slices = [pydicom.dcmread(BytesIO(opened.read(name))) for name in names]
    first, positions = slices[0], np.array([image.ImagePositionPatient for image in slices])
    step = (positions[-1] - positions[0]) / (len(slices) - 1)
    affine = plane_affine(first.ImageOrientationPatient, first.PixelSpacing, positions[0], step)
    return nib.Nifti1Image(np.stack([image.pixel_array for image in slices]).T, affine)


def places_in_nifti(path):
    image = nib.load(path)
    return nib.affines.apply_affine(image.affine, np.argwhere(image.get_fdata()))


def places_in_seg(path):
    seg, places = pydicom.dcmread(path), []
    shared = seg.SharedFunctionalGroupsSequence[0]
    orientation = shared.PlaneOrientationSequence[0].ImageOrientationPatient
    spacing = shared.PixelMeasuresSequence[0].PixelSpacing
    for frame, groups in zip(seg.pixel_array, seg.PerFrameFunctionalGroupsSequence, strict=True):
        position = groups.PlanePositionSequence[0].ImagePositionPatient
        affine = plane_affine(orientation, spacing, position)
        places += list(nib.affines.apply_affine(affine, np.argwhere(frame.T[..., None])))
    return np.unique(places, axis=0)


def journey(reader, source, voxel, exports):
    """Each export must gain the one painted voxel, in its place. Gives the signed PDF's text."""
    scan = nib.as_closest_canonical(source)
    assert np.degrees(nib.affines.obliquity(scan.affine)).max() > 4
    point = nib.affines.apply_affine(scan.affine, voxel)
    before = {label: read(reader.download(label)) for label, read in exports.items()}
    reader.paint(scan, voxel)
    text = reader.sign()
    for label, read in exports.items():
        after = read(reader.download(label))
        assert len(after) == len(before[label]) + 1
        distances = [
            np.linalg.norm(places - point, axis=1).min() for places in (after, before[label])
        ]
        assert distances[0] < 0.02 and distances[1] > 5
    assert IMPRESSION in text and "Test Reader" in text and "version 2" in text
    return text


@pytest.fixture
def reader(data, chromium, unused_url, tmp_path):
    size = {"width": 1280, "height": 720}
    with Workstation(tmp_path, unused_url) as server, chromium.new_context(viewport=size) as tabs:
        yield Reader(tabs.new_page(), server.start())


@pytest.mark.parametrize("unused_url", ["mariadb"], indirect=True)
def test_a_dicom_zip(reader, data):
    archive = data / "raw" / "remind_022.zip"
    reader.import_and_open("#files", archive)
    exports = {"NIfTI": places_in_nifti, "SEG": places_in_seg}
    text = journey(reader, dicom_scan(archive, "T1postcontrast"), (161, 97, 110), exports)
    assert "ReMIND-022" in text
    reader.check_discretion("remind", "1982-12", "19821225")


@pytest.mark.parametrize("unused_url", ["sqlite"], indirect=True)
def test_a_folder_of_nifti_files(reader, data):
    folder = data / "raw" / "tcga_fg_6692" / "exam"
    details = {"name": "Synthetic, Żółć", "hospital_id": "SYN-4711", "date": "24 March 2026"}
    reader.import_and_open("#folder", folder, **details)
    source = nib.load(next(folder.glob("*_t1c.nii.gz")))
    text = journey(reader, source, (83, 71, 14), {"NIfTI": places_in_nifti})
    assert "Synthetic, Żółć" in text and "SYN-4711" in text and "right" in text
    reader.check_discretion("synthetic", "syn-4711", "2026-03", "tcga")
