"""An exam's scans and labels, laid on the grid of a baseline. They are for looking at alone."""

from uuid import UUID

import numpy as np
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe
from scipy import ndimage

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Affine, Grid, Volume, bounding_box, within
from genunet.measurement.change.visits import IN_PLACE, Visit
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request
from genunet.workstation.followup.kept import Registrar, kept
from genunet.workstation.models import Study
from genunet.workstation.store import files, studies

SCALP_MM = 14  # shown around the brain
NIFTI = "application/gzip"


@require_safe
def scan(request: Request, study_id: UUID, baseline_id: UUID, name: str) -> HttpResponse:
    study, baseline, pose = _pair(study_id, baseline_id)
    if name not in study.sequence_names:
        raise Http404

    def laid() -> bytes:
        own = files.get_volume(study, studies.view_name(Sequence(name)))
        moved = resample(own.moved(pose), _grid(baseline))
        return files.volume_bytes(Volume(np.rint(moved.voxels).astype(np.int16), moved.affine))

    content = kept(study, f"{baseline.id}/{name}", laid)
    audit.record(request.user, "viewed a registered scan", study, name)
    return HttpResponse(content, NIFTI)


@require_safe
def labels(request: Request, study_id: UUID, baseline_id: UUID, number: int) -> HttpResponse:
    study, baseline, pose = _pair(study_id, baseline_id)
    version = get_object_or_404(study.versions, number=number)

    def laid() -> bytes:
        own = files.get_volume(study, version.file_name)
        return files.volume_bytes(_nearest(own.moved(pose), _grid(baseline)))

    content = kept(study, f"{baseline.id}/labels/{number}", laid)
    audit.record(request.user, "viewed a registered mask", study, f"version {number}")
    return HttpResponse(content, NIFTI)


def _pair(study_id: UUID, baseline_id: UUID) -> tuple[Study, Study, Affine]:
    segmented = Study.objects.filter(versions__number=1)
    study = get_object_or_404(segmented, id=study_id)
    baseline = get_object_or_404(segmented, id=baseline_id, patient_id=study.patient_id)
    visits = (Visit(str(exam.id), exam.date, exam.sequences, None) for exam in (baseline, study))
    registration = IN_PLACE if study == baseline else Registrar([baseline, study])(*visits)
    if registration.failed:
        raise InputError("this exam does not register to the baseline")
    return study, baseline, registration.to_baseline


def _grid(baseline: Study) -> Grid:
    brain = studies.read_brain(baseline).canonical()
    margin = round(SCALP_MM / brain.grid.spacing[0])
    box = bounding_box(brain.voxels) or ()
    return brain.grid.crop(tuple(slice(side.start - margin, side.stop + margin) for side in box))


def _nearest(mask: Volume, grid: Grid) -> Volume:
    laid = np.zeros(grid.shape, np.uint8, order="F")
    if tumor := bounding_box(mask.voxels > 0, margin=1):
        box = within(grid.box_around(mask.grid.crop(tumor), margin=1), grid.shape)
        part = grid.crop(box)
        to_mask = np.linalg.solve(mask.affine, part.affine).round(6)
        laid[box] = ndimage.affine_transform(
            mask.voxels, to_mask, output_shape=part.shape, order=0, mode="grid-constant"
        )
    return Volume(laid, grid.affine)
