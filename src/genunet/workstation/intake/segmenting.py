"""Running the library's pipeline on a stored exam, and storing what it gives."""

from collections.abc import Callable

import numpy as np
from django.db import transaction

from genunet.imaging.volume import Volume
from genunet.pipeline.description import judge
from genunet.pipeline.extras import aligned_images
from genunet.pipeline.segmenter import Segmenter
from genunet.workstation.intake.wording import reworded
from genunet.workstation.models import Study
from genunet.workstation.store import files, masks, studies

SHOWN_RANGE = (200, 32767)  # a scan whose peak lies outside is rescaled to RESCALED_PEAK
RESCALED_PEAK = 4095


def segment_study(
    study: Study, segmenter: Segmenter, stage: Callable[[str, int], None] = lambda *_: None
) -> None:
    """`stage` is told what comes next, and the percentage that is done."""
    stage("Aligning the scans and finding the brain", 10)
    exam = studies.read_exam(study)
    prepared = segmenter.prepare(exam)
    stage("Outlining the tumor", 45)
    found = segmenter.predict(prepared)
    mask = masks.measure(study, found.labels, prepared.brain)
    confidence, quality, warnings = judge(prepared, found, bool(mask.fields["lesions"]))
    stage("Estimating uncertainty", 60)
    doubt = segmenter.uncertainty(prepared, found)
    stage("Storing", 85)
    aligned = aligned_images(exam, prepared)
    percent = _rounded(Volume(100 * doubt.voxels, doubt.affine), np.uint8)
    volumes = {studies.view_name(s): _for_viewing(aligned[f"aligned_{s}"]) for s in exam.volumes}
    volumes |= {studies.UNCERTAINTY: percent, studies.BRAIN: prepared.brain}
    contents = {name: files.volume_bytes(volume) for name, volume in volumes.items()}
    with transaction.atomic():
        study.lock()
        masks.check_newest(study, 0)
        for name, content in contents.items():
            files.put(study, name, content)
        study.confidence, study.warnings = confidence, list(map(reworded, warnings))
        study.provenance = segmenter.provenance(prepared.sequences, ()) | {"quality": quality}
        study.save(update_fields=["confidence", "warnings", "provenance"])
        mask.store(study, None, 0)


def _for_viewing(volume: Volume) -> Volume:
    voxels = volume.voxels
    if not np.isfinite(voxels).all():
        voxels = np.nan_to_num(voxels, posinf=0, neginf=0)
    peak = max(float(voxels.max()), -float(voxels.min()))
    if not SHOWN_RANGE[0] <= peak <= SHOWN_RANGE[1]:
        voxels = voxels * (RESCALED_PEAK / peak)
    return _rounded(Volume(voxels, volume.affine), np.int16)


def _rounded(volume: Volume, kind: type[np.integer]) -> Volume:
    """In canonical axis order."""
    voxels = np.rint(volume.voxels, out=np.empty_like(volume.voxels, kind), casting="unsafe")
    return Volume(voxels, volume.affine).canonical()
