"""Reading one visit with its outline, the user's or the model's, as a comparison needs it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from genunet.errors import InputError
from genunet.evaluation.mask_files import MaskFile
from genunet.evaluation.mask_reader import MaskReader
from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume, bounding_box
from genunet.measurement.change.survey import survey_outline
from genunet.measurement.change.visits import Visit, head_in
from genunet.pipeline.comparison.given import Given
from genunet.pipeline.description import describe
from genunet.pipeline.extras import aligned_images
from genunet.pipeline.segmenter import Segmenter
from genunet.preprocessing.prepare import Prepared, prepare
from genunet.preprocessing.registration.head import Head
from genunet.results.comparison.figure import BRIGHTEST, Pictures
from genunet.segmentation.support import assessable_regions

SHOWN = (Sequence.T1CE, Sequence.FLAIR, Sequence.T2)


@dataclass(frozen=True, eq=False)
class Outlined:
    visit: Visit
    heads: dict[Sequence, Head]
    pictures: Pictures
    file_warnings: tuple[str, ...]  # they may name files, and so the patient


def outline_visit(
    given: Given, masks: MaskReader, segmenter: Callable[[], Segmenter], trust_names: bool
) -> Outlined:
    exam = given.files.read()
    regions = assessable_regions(exam.volumes)
    if given.mask:
        labels = masks.read(given.mask)
        prepared = prepare(exam, trust_names=trust_names)
        labels, regions = _on_the_exam(labels, exam, prepared), _drawn(given.mask, regions)
        warnings = prepared.quality.warnings
    else:
        prepared = segmenter().prepare(exam)
        found = segmenter().predict(prepared)
        labels, warnings = found.labels, describe("", prepared, found).warnings
    images = aligned_images(exam, prepared)
    aligned = {sequence: images[f"aligned_{sequence}"] for sequence in exam.volumes}
    scanned = {sequence: volume.grid for sequence, volume in exam.volumes.items()}
    survey = survey_outline(labels, regions, aligned, scanned, prepared.brain)
    warnings = [warning for warning in warnings if warning not in exam.warnings]
    if given.header_day not in (None, given.day):
        warnings.append("the date that was given is not the DICOM study's")
    visit = Visit(
        str(given.day), given.day, prepared.sequences, survey, given.confirmed, (*warnings,)
    )
    heads = {sequence: head_in(scan, sequence) for sequence, scan in aligned.items()}
    return Outlined(visit, heads, _pictures(prepared, labels), exam.warnings)


def _on_the_exam(labels: Volume, exam: Exam, prepared: Prepared) -> Volume:
    """A mask is measured as drawn, and follows the scan that it was drawn on. It may be cropped."""
    sequences = list(dict.fromkeys([exam.reference_sequence, *exam.volumes]))
    whole = [s for s in sequences if _is_on(labels, exam.volumes[s], cropped=False)]
    for sequence in whole or sequences:
        if _is_on(labels, exam.volumes[sequence], cropped=True):
            return labels.moved(prepared.transforms[sequence])
    raise InputError("its mask lies on the grid of none of its scans; is it another visit's?")


def _is_on(labels: Volume, scan: Volume, cropped: bool) -> bool:
    grid = labels.oriented_like(scan.affine).grid
    corner = np.rint(scan.grid.to_indices(grid.affine[:3, 3])).astype(int)
    ends = corner + grid.shape
    inside = (corner >= 0).all() and (ends <= scan.grid.shape).all()
    part = scan.grid.crop(tuple(map(slice, corner.tolist(), ends.tolist())))
    return (part if cropped and inside else scan.grid).matches(grid)


def _drawn(mask: MaskFile, regions: tuple[Region, ...]) -> tuple[Region, ...]:
    """An outline that `segment` made from fewer sequences holds fewer regions."""
    return tuple(region for region in regions if not mask.scheme or region in mask.scheme.regions)


def _pictures(prepared: Prepared, labels: Volume) -> Pictures:
    """Small copies, since every visit's are held at once."""
    scans = {s: _leveled(prepared, s) for s in SHOWN if s in prepared.sequences}
    tumor = labels.crop(bounding_box(labels.voxels > 0) or (slice(0, 1),) * 3)
    return Pictures(scans, Volume(tumor.voxels.copy(), tumor.affine))


def _leveled(prepared: Prepared, sequence: Sequence) -> Volume:
    scan, brain = prepared.sequence(sequence), prepared.brain.voxels
    darkest, usual = np.quantile(scan.voxels[brain][::7], [0.002, 0.5])
    levels = (scan.voxels - darkest) / (usual - darkest or 1) * brain
    return Volume(levels.clip(0, BRIGHTEST).astype(np.float16), scan.affine)
