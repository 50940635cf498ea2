"""One series or volume file of an upload, as the confirmation page shows it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Volume
from genunet.results.planes import PLANES
from genunet.sources.dicom.series import DicomSeries
from genunet.sources.exam_files import BRAIN_MASK, ExamFiles, SequenceFile
from genunet.sources.findings import UNDECIDED, Candidate
from genunet.sources.volume_files import read_grid
from genunet.workstation.intake import marks

THUMBNAIL_PIXELS = 144
USES = {"": "Not used"} | {sequence.value: sequence.display for sequence in Sequence}


@dataclass(frozen=True)
class Image:
    key: str  # the same after a restart
    found: Candidate
    exam: ExamFiles  # in which the search found it

    @cached_property
    def candidate(self) -> Candidate:
        """With its grid or its fault, which the search reads of a file only between rivals."""
        file = self.found.source
        if self.found.grid or isinstance(file, DicomSeries) or file.channel is not None:
            return self.found
        try:
            return replace(self.found, grid=read_grid(file.path))
        except InputError as error:
            return replace(self.found, fault=str(error).replace(file.path.name, "it"))

    @property
    def uses(self) -> dict[str, str]:
        is_file = isinstance(self.found.source, SequenceFile)
        return USES | ({BRAIN_MASK: "Brain mask"} if is_file else {})

    @property
    def proposed_use(self) -> str:
        if self.candidate.fault:
            return ""
        return UNDECIDED if self.found.use.endswith(UNDECIDED) else self.found.use

    @cached_property
    def mark(self) -> str:
        with suppress(InputError):  # told when the exam is imported
            return marks.of_scan(self._volume())
        return ""

    def thumbnail(self) -> bytes:
        """A PNG of the middle slice, turned as radiologists view it."""
        volume = self._middle().canonical()
        shape, spacing = np.array(volume.grid.shape), volume.grid.spacing
        normal = 2 if spacing.max() < 2 and shape.min() > 1 else shape.argmin()
        plane = next(plane for plane in PLANES if plane.normal == normal)
        values = np.nan_to_num(
            plane.cut(volume.voxels, shape // 2).astype(float), posinf=0, neginf=0
        )
        low, high = np.percentile(values, (1, 99.7))
        gray = (255 * (values - low) / (high - low or 1)).clip(0, 255).astype(np.uint8)
        size_mm = np.delete(shape * spacing, normal)
        width, height = np.ceil(size_mm / size_mm.max() * THUMBNAIL_PIXELS).astype(int).tolist()
        picture = Picture.fromarray(gray).resize((width, height))
        ImageDraw.Draw(picture).text((3, 0), plane.left_mark, fill=255, font_size=18)
        picture.save(png := BytesIO(), "PNG")
        return png.getvalue()

    def _volume(self) -> Volume:
        alone = ExamFiles("", self.exam.folder, {Sequence.T1: self.found.source})
        return alone.read().reference

    def _middle(self) -> Volume:
        """Of a series, just one slice is decoded."""
        series = self.found.source
        if not isinstance(series, DicomSeries):
            return self._volume()
        if not series.slices:
            raise InputError(f"{series.label} is no volume")
        middle = series.slices[len(series.slices) // 2]
        return replace(series, slices=(middle,), shape=(*series.shape[:2], 1)).read()
