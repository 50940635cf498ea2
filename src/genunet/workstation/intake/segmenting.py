"""Running the library's pipeline on a stored exam, and storing what it gives."""

from collections.abc import Callable

import numpy as np
from django.db import transaction

from genunet.imaging.volume import Volume
from genunet.pipeline.description import describe
from genunet.pipeline.extras import Extra, aligned_images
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
    result = describe(study.code, prepared, found)
    stage("Estimating uncertainty", 60)
    doubt = segmenter.maps(prepared, found.regions, [Extra.UNCERTAINTY])[Extra.UNCERTAINTY]
    stage("Storing", 85)
    aligned = aligned_images(exam, prepared)
    percent = Volume(np.rint(100 * doubt.voxels).astype(np.uint8), doubt.affine)
    volumes = {studies.view_name(s): _for_viewing(aligned[f"aligned_{s}"]) for s in exam.volumes}
    volumes |= {studies.UNCERTAINTY: percent.canonical(), studies.BRAIN: prepared.brain}
    contents = {name: files.volume_bytes(volume) for name, volume in volumes.items()}
    with transaction.atomic():
        study.lock()
        masks.check_newest(study, 0)
        for name, content in contents.items():
            files.put(study, name, content)
        study.confidence, study.warnings = result.confidence, list(map(reworded, result.warnings))
        study.provenance = segmenter.provenance(()) | {"quality": result.quality}
        study.save(update_fields=["confidence", "warnings", "provenance"])
        masks.add_version(study, found.labels, None, 0)


def _for_viewing(volume: Volume) -> Volume:
    voxels = np.nan_to_num(volume.voxels, posinf=0, neginf=0)
    peak = max(float(voxels.max()), -float(voxels.min()))
    scale = 1 if SHOWN_RANGE[0] <= peak <= SHOWN_RANGE[1] else RESCALED_PEAK / peak
    return Volume(np.rint(voxels * scale).astype(np.int16), volume.affine).canonical()
