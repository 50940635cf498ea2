"""Measuring, drawing and exporting labels, whether a model made them or someone corrected them."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from genunet.errors import InputError
from genunet.imaging.exam import Sequence, reference_among
from genunet.imaging.labels import Region, Tissue
from genunet.measurement.lesions import find_lesions, total_volumes_ml
from genunet.preprocessing.prepare import Prepared
from genunet.results.preview import draw_preview
from genunet.results.result import Result
from genunet.segmentation.outline import Outline
from genunet.segmentation.support import missing_warnings
from genunet.sources.exam_files import ExamFiles

# The preview's rows: the first of each that the exam has.
ROWS = ((Sequence.T1CE, Sequence.T1), (Sequence.FLAIR, Sequence.T2))
NOTABLE_SPECK_MM3 = 100
LOW_CONFIDENCE = 0.4
TRUST_IN_NOTHING_FOUND = 0.5  # where the sequence that would show a tumor may be the missing one


def describe(name: str, prepared: Prepared, found: Outline) -> Result:
    volumes_ml = total_volumes_ml(found.labels, found.regions)
    lesions = find_lesions(found.labels, prepared.brain, found.regions)
    confidence, quality, warnings = judge(prepared, found, bool(lesions))
    shown = (next((s for s in row if s in prepared.sequences), None) for row in ROWS)
    images = {sequence: prepared.sequence(sequence) for sequence in shown if sequence}
    return Result(
        name=name,
        labels=found.labels,
        sequences=prepared.sequences,
        volumes_ml=volumes_ml,
        lesions=lesions,
        removed_specks_ml=[round(mm3 / 1000, 3) for mm3 in found.removed_mm3],
        confidence=confidence,
        quality=quality,
        warnings=warnings,
        preview_png=draw_preview(name, images, found.labels, volumes_ml, lesions, warnings),
    )


def judge(
    prepared: Prepared, found: Outline, has_lesions: bool
) -> tuple[float, dict[str, float], list[str]]:
    """The confidence, the scores of quality and the warnings."""
    sure = fmean(found.sureness.values()) if found.sureness else 1.0
    quality = found.quality or prepared.quality
    warnings = [*quality.warnings, *missing_warnings(prepared.sequences)]
    if not has_lesions and (largest := max(found.removed_mm3, default=0)) >= NOTABLE_SPECK_MM3:
        warnings.append(f"a doubtful spot of {largest / 1000:.1f} mL was left out as a speck")
    if (doubtful := found.doubtful_enhancing_mm3) >= NOTABLE_SPECK_MM3 and _is_mostly_lost(found):
        warnings.append(f"{doubtful / 1000:.1f} mL of doubtful enhancement is not counted as such")
    if not has_lesions and len(prepared.sequences) < len(Sequence):
        warnings.append("with sequences missing, a tumor can be overlooked; check the scans by eye")
        sure *= TRUST_IN_NOTHING_FOUND
    if (confidence := round(sure * quality.trust, 3)) < LOW_CONFIDENCE:
        warnings.insert(0, f"low confidence ({confidence:.2f}): the outline may well be wrong")
    return confidence, quality.scores, warnings


def _is_mostly_lost(found: Outline) -> bool:
    """Beside a plainly enhancing tumor, a few doubtful spots change nothing."""
    kept = np.count_nonzero(found.labels.voxels == Tissue.ENHANCING)
    return bool(kept * found.labels.grid.voxel_mm3 < found.doubtful_enhancing_mm3)


def with_dicom(result: Result, files: ExamFiles) -> Result:
    """A series that cannot carry the export still gets its outline, and a warning."""
    from genunet.results.dicom_export import dicom_files

    regions = [region for region in Region if result.volumes_ml[region] is not None]
    model, warnings = result.provenance["model"]["sha256"], list(result.warnings)
    try:
        source = files.source_datasets(reference_among(files.sequences))
        dicom = dicom_files(result.labels, source, regions, model, warnings.append)
    except InputError as error:
        return replace(result, warnings=[*warnings, str(error)])
    return replace(result, dicom=dicom, warnings=warnings)
