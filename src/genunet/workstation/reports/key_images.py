"""A report's pictures: the largest lesion in three planes, and the next few in one."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Grid, Volume, bounding_box, within
from genunet.pipeline.blas import one_blas_thread
from genunet.pipeline.description import ROWS
from genunet.results.planes import PLANES, Plane, slice_labels
from genunet.results.preview import REGION_NAMES, TEXT, font_file, gray, tissue_overlay
from genunet.workstation.models import Study
from genunet.workstation.reports.wording import diameters
from genunet.workstation.store import files, masks, studies

PIXELS = 520
MARGIN_MM = 14  # around the brain
FURTHER_LESIONS = 3
SCALE_MM = 20
CALIPER = (90, 190, 255)  # seen on bright and on dark, and no tissue's color
WINDOW_QUANTILES = (0.002, 0.999)


@dataclass(frozen=True)
class KeyImage:
    name: str
    caption: str
    jpeg: bytes


@lru_cache(maxsize=8)  # a version never changes
def key_images(study: Study, number: int) -> tuple[KeyImage, ...]:
    version = study.versions.get(number=number)
    present = study.sequences
    shown = [s for row in ROWS if (s := next((s for s in row if s in present), None))]
    camera = _Camera(study, masks.read_labels(version), shown)
    largest, *others = version.lesions[: FURTHER_LESIONS + 1] or [None]
    views = [(1, largest, sequence, plane) for sequence in shown for plane in PLANES]
    for rank, lesion in enumerate(others, 2):
        views.append(
            (rank, lesion, shown[0 if lesion["volumes_ml"]["enhancing"] else -1], PLANES[0])
        )
    return tuple(_key_image(camera, *view) for view in views)


def _key_image(
    camera: "_Camera", rank: int, lesion: Mapping[str, Any] | None, sequence: Sequence, plane: Plane
) -> KeyImage:
    subject, point, ends, size = "Brain center", camera.center, [], ""
    if lesion:
        enhances = sequence is Sequence.T1CE and lesion["diameters"][Region.ENHANCING]
        region = Region.ENHANCING if enhances else Region.WHOLE_TUMOR
        found = lesion["diameters"][region]
        subject, point = f"Lesion {rank}", _aim(found) if found else np.array(lesion["center_mm"])
        if found and plane is PLANES[0]:
            ends = [found["longest_ends_mm"], found["perpendicular_ends_mm"]]
            size = f"; {REGION_NAMES[region].lower()} {diameters(lesion, region)}"
    place = camera.slice_of(sequence, plane, point)
    return KeyImage(
        f"{rank}-{sequence}-{plane.name}",
        f"{subject}: {sequence.display}, {plane.name} {place}{size}",
        camera.take(sequence, plane, point, ends),
    )


def _aim(found: Mapping[str, Any]) -> NDArray[np.float64]:
    """Where the diameters cross. A curved lesion's center is outside it."""
    start, end = np.array(found["longest_ends_mm"])
    across, along = np.mean(found["perpendicular_ends_mm"], 0) - start, end - start
    return start + along * (across @ along) / max(along @ along, 1e-9)


class _Camera:
    """Cuts along the scan's own axes, so that an axial picture is the slice that was measured."""

    def __init__(self, study: Study, labels: Volume, sequences: list[Sequence]) -> None:
        self.labels = labels
        self.scans = {s: files.get_volume(study, studies.view_name(s)) for s in sequences}
        brain = studies.read_brain(study)
        if box := bounding_box(brain.voxels):
            brain = brain.crop(box)
        self.center = brain.grid.corners.mean(0)
        self.pixel_mm = (max(brain.grid.shape * brain.grid.spacing) + 2 * MARGIN_MM) / PIXELS
        inside = brain.grid.to_world(4 * np.argwhere(brain.voxels[::4, ::4, ::4]))
        self.windows = {s: _window(scan, inside) for s, scan in self.scans.items()}

    def slice_of(self, sequence: Sequence, plane: Plane, point: NDArray[np.float64]) -> str:
        """As the viewer counts them."""
        grid = self.scans[sequence].grid
        return f"{round(grid.to_indices(point)[plane.normal]) + 1}/{grid.shape[plane.normal]}"

    def take(
        self, sequence: Sequence, plane: Plane, point: NDArray[np.float64], lines: list[Any]
    ) -> bytes:
        """`lines` are the ends, in the world, of the diameters in an axial slice."""
        scan, origin = self.scans[sequence], np.zeros(3, int)
        grid = self._slab(scan.grid, plane, point)
        near = scan.crop(within(scan.grid.box_around(grid, margin=1), scan.grid.shape))
        with one_blas_thread():
            pixels = plane.cut(resample(near, grid).voxels, origin)
        picture = gray(pixels, self.windows[sequence], (PIXELS, PIXELS))
        overlay = tissue_overlay(slice_labels(self.labels, grid, plane, origin, 1), fill=0)
        for shift in ((0, 0), (1, 0), (0, 1)):  # one pixel is too thin for print
            picture.paste(overlay, shift, overlay)
        for ends in lines:
            places = PIXELS - 1 - grid.to_indices(np.array(ends))[:, :2]
            ImageDraw.Draw(picture).line(places.ravel().tolist(), CALIPER, 2)
        self._mark(picture, plane)
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=90, subsampling=0)
        return jpeg.getvalue()

    def _slab(self, scan: Grid, plane: Plane, point: NDArray[np.float64]) -> Grid:
        """One pixel thick, around the brain's center, in the scan's slice nearest to the point."""
        middle = scan.to_indices(self.center)
        middle[plane.normal] = np.rint(scan.to_indices(point))[plane.normal]
        shape = np.where(np.arange(3) == plane.normal, 1, PIXELS)
        to_scan = np.diag([*(self.pixel_mm / scan.spacing), 1.0])
        to_scan[:3, 3] = middle - (shape - 1) / 2 * self.pixel_mm / scan.spacing
        return Grid(tuple(shape.tolist()), scan.affine @ to_scan)

    def _mark(self, picture: Image.Image, plane: Plane) -> None:
        draw, font = ImageDraw.Draw(picture), ImageFont.truetype(font_file(), 26)
        ink: dict[str, Any] = {"fill": TEXT, "stroke_width": 2, "stroke_fill": "black"}
        draw.text((8, PIXELS / 2), plane.left_mark, font=font, anchor="lm", **ink)
        draw.text((PIXELS - 8, PIXELS / 2), plane.right_mark, font=font, anchor="rm", **ink)
        end, low = PIXELS - 14, PIXELS - 14
        draw.line((end - SCALE_MM / self.pixel_mm, low, end, low), TEXT, 3)
        small = font.font_variant(size=18)
        draw.text((end, low - 6), f"{SCALE_MM} mm", font=small, anchor="rd", **ink)


def _window(scan: Volume, brain_points: NDArray[np.float64]) -> tuple[float, float]:
    """From the brain alone: the scalp's fat is far brighter."""
    indices = np.rint(scan.grid.to_indices(brain_points)).astype(int)
    sample = scan.voxels[tuple(indices.clip(0, np.array(scan.grid.shape) - 1).T)]
    low, high = np.quantile(sample, WINDOW_QUANTILES)
    return low, max(high, low + 1)
