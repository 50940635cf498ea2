"""One picture of an exam: three planes through its largest lesion, with legend and volumes."""

import importlib.util
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region, Tissue, tissues_for
from genunet.imaging.volume import Volume, Voxels
from genunet.measurement.lesions import Lesion
from genunet.results.planes import PLANES, Plane, slice_labels, view_point

# Told apart with any common color blindness.
COLORS = {
    Tissue.UNDIVIDED: (190, 130, 255),
    Tissue.EDEMA: (64, 200, 150),
    Tissue.CORE: (240, 90, 70),
    Tissue.ENHANCING: (250, 220, 60),
}
TISSUE_NAMES = {
    Tissue.UNDIVIDED: "Tumor, not subdivided",
    Tissue.EDEMA: "Edema",
    Tissue.CORE: "Necrotic or non-enhancing core",
    Tissue.ENHANCING: "Enhancing tumor",
}
REGION_NAMES = {
    Region.WHOLE_TUMOR: "Whole tumor",
    Region.TUMOR_CORE: "Tumor core",
    Region.ENHANCING: "Enhancing",
}
TEXT, DIM, ALERT = (235, 235, 235), (160, 165, 170), (255, 180, 70)
PANEL, MARGIN, HEADER, LINE = 340, 16, 64, 22
WIDTH = 3 * PANEL + 2 * MARGIN
FILL_OPACITY = 0.18
MOST_WARNINGS = 4
FOOTER = "For research; not a medical device. Model-labelled: check it by eye."


def draw_preview(
    name: str,
    images: Mapping[Sequence, Volume],
    labels: Volume,
    volumes_ml: Mapping[str, float | None],
    lesions: list[Lesion],
    warnings: list[str],
) -> bytes:
    """`images` are canonical, normalized and on one grid of cubic voxels; one row for each."""
    notes = warnings[:MOST_WARNINGS]
    if len(warnings) > MOST_WARNINGS:
        notes[-1] = f"{len(warnings) - MOST_WARNINGS + 1} more warnings are in summary.json"
    legend_top = HEADER + len(images) * PANEL + 8
    picture = Image.new("RGB", (WIDTH, legend_top + LINE * (2 + len(notes)) + MARGIN))
    pen = _Pen(picture)
    pen.write((MARGIN, 10), name, size=18)
    pen.write((MARGIN, 36), _headline(volumes_ml, len(lesions)))

    grid = next(iter(images.values())).grid
    point = view_point(labels, grid, lesions[0].center_mm if lesions else None)
    zoom = (PANEL - 2 * MARGIN) / max(grid.shape)
    for column, plane in enumerate(PLANES):
        overlay = tissue_overlay(slice_labels(labels, grid, plane, point, zoom))
        for row, (sequence, image) in enumerate(images.items()):
            left, top = MARGIN + column * PANEL, HEADER + row * PANEL
            panel = gray(plane.cut(image.voxels, point), _window(image.voxels), overlay.size)
            panel.paste(overlay, mask=overlay)
            inset = ((PANEL - panel.width) // 2, (PANEL - panel.height) // 2)
            picture.paste(panel, (left + inset[0], top + inset[1]))
            _mark(pen, plane, sequence, left, top)

    left = MARGIN
    possible = tissues_for([region for region in Region if volumes_ml[region] is not None])
    for tissue in (tissue for tissue in COLORS if tissue in possible):
        pen.draw.rectangle((left, legend_top + 2, left + 13, legend_top + 15), COLORS[tissue])
        left += 44 + pen.write((left + 20, legend_top), TISSUE_NAMES[tissue])
    for line, note in enumerate(notes, 1):
        pen.write((MARGIN, legend_top + line * LINE + 4), note, ALERT, size=13)
    pen.write((MARGIN, legend_top + (len(notes) + 1) * LINE + 6), FOOTER, DIM, size=13)
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=1)
    return png.getvalue()


def _headline(volumes_ml: Mapping[str, float | None], lesions: int) -> str:
    if not lesions:
        return nothing_found(volumes_ml)
    parts = [
        f"{REGION_NAMES[region]} "
        + ("not assessable" if ml is None else f"{ml:.{1 + (ml < 1)}f} mL")
        for region in Region
        for ml in [volumes_ml[region]]
    ]
    count = "1 lesion" if lesions == 1 else f"{lesions} lesions, the largest shown"
    return " · ".join([*parts, count])


def nothing_found(volumes_ml: Mapping[str, float | None]) -> str:
    if volumes_ml[Region.WHOLE_TUMOR] is None:
        return "No tumor core found; the whole tumor is not assessable"
    return "No tumor found"


def _window(volume: Voxels) -> tuple[float, float]:
    sample = volume[::4, ::4, ::4]
    low, high = np.quantile(sample[sample != 0], [0.002, 0.998])
    return low, high


def gray(pixels: Voxels, window: tuple[float, float], size: tuple[int, int]) -> Image.Image:
    low, high = window
    levels = np.clip((pixels - low) / (1.1 * (high - low)), 0, 1) * (pixels != 0)
    picture = Image.fromarray((255 * levels).astype(np.uint8))
    return picture.resize(size, Image.Resampling.BICUBIC).convert("RGB")


def tissue_overlay(labels: Voxels, fill: float = FILL_OPACITY) -> Image.Image:
    """A light fill that leaves the scan readable, inside solid edges."""
    palette = np.zeros((len(Tissue), 4), np.uint8)
    for tissue, color in COLORS.items():
        palette[tissue] = (*color, 255 * fill)
    pixels = palette[labels]
    # Each border is drawn once, on its inner side.
    depth = np.argsort([Tissue.BACKGROUND, *COLORS])[labels]
    around = np.pad(depth, 1)
    least = np.minimum.reduce(
        [around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]]
    )
    pixels[depth > least, 3] = 255
    return Image.fromarray(pixels)


def _mark(pen: "_Pen", plane: Plane, sequence: Sequence, left: int, top: int) -> None:
    pen.write((left, top + 4), f"{sequence.display}, {plane.name}", DIM, size=13)
    pen.write((left + 4, top + PANEL // 2), plane.left_mark)
    pen.write((left + PANEL - 20, top + PANEL // 2), plane.right_mark)


def font_file() -> Path:
    """Pillow's own font has few letters, and importing matplotlib for its font is slow."""
    matplotlib = importlib.util.find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    return Path(matplotlib.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf"


class _Pen:
    def __init__(self, picture: Image.Image) -> None:
        self.draw = ImageDraw.Draw(picture)
        self.fonts = {size: ImageFont.truetype(font_file(), size) for size in (13, 15, 18)}

    def write(
        self, place: tuple[int, int], text: str, color: tuple[int, ...] = TEXT, size: int = 15
    ) -> int:
        """Write one line, shortened to fit; give its width."""
        font, room = self.fonts[size], WIDTH - place[0] - 4
        text = " ".join(text.encode(errors="replace").decode().split())
        while (width := font.getlength(text)) > room:
            text = text[: int(len(text) * room / width) - 2] + "…"
        self.draw.text(place, text, color, font)
        return int(width)
