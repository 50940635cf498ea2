"""Receiving files."""

import json
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.intake import limits, offers, staging, sweeping
from genunet.workstation.intake.listing import checked_listing
from genunet.workstation.models import Role
from genunet.workstation.patients.forms import picked_patient


@require_safe
@needs(Role.CLINICIAN)
def drop(request: Request) -> HttpResponse:
    if patient := picked_patient(request.GET.get("patient", "")):
        audit.record(request.user, "viewed a patient's details", patient)
    context = {
        "patient": patient,
        "uploads": [upload for upload in staging.uploads() if upload.user == str(request.user.key)],
        "most_files": f"{limits.MAX_UPLOAD_FILES:,}",
        "most_gb": limits.MAX_UPLOAD_BYTES // 10**9,
    }
    return render(request, "workstation/intake/drop.html", context)


@require_POST
@needs(Role.CLINICIAN)
def start(request: Request) -> HttpResponse:
    """The body lists each file as [path, size]."""
    try:
        files = json.loads(_body(request, limits.MAX_LIST_BYTES))
    except (ValueError, RecursionError):
        raise InputError("the list of files cannot be read") from None
    patient = picked_patient(request.GET.get("patient", ""))
    upload = staging.start(
        request.user.key, checked_listing(files), str(patient.id) if patient else ""
    )
    return JsonResponse({"url": reverse("upload", args=[upload.id]), "batch": limits.BATCH_BYTES})


@require_POST
@needs(Role.CLINICIAN)
def receive(request: Request, upload_id: UUID, offset: int) -> HttpResponse:
    with staging.opened(upload_id, request.user.key) as upload:
        upload.receive(offset, _body(request, limits.BATCH_BYTES))
    return JsonResponse({})


@require_POST
@needs(Role.CLINICIAN)
def finish(request: Request, upload_id: UUID) -> HttpResponse:
    with staging.opened(upload_id, request.user.key) as upload:
        try:
            upload.finish()
            contents = offers.contents_of(upload)
            if not contents.offers:
                none = "there is no DICOM or NIfTI among these files"
                raise InputError(
                    f"no exam was found: {'; '.join(contents.passed_over[:3]) or none}"
                )
        except Exception:
            offers.discard(upload)
            raise
        sweeping.note_patients(upload, contents)
    return JsonResponse({"exams": len(contents.offers)})


@require_POST
@needs(Role.CLINICIAN)
def discard(request: Request, upload_id: UUID) -> HttpResponse:
    with staging.opened(upload_id, request.user.key) as upload:
        offers.discard(upload)
    return redirect("import")


def _body(request: Request, limit: int) -> bytes:
    if len(body := request.read(limit + 1)) > limit:
        raise InputError(f"this request may hold at most {limit // 2**20} MiB")
    return body
