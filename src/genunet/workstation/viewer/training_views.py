"""The admin's page of training cases, and their download."""

from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import Role
from genunet.workstation.viewer.training_cases import FOLDER, find_cases, zipped

PAGE_SIZE = 100


@require_safe
@needs(Role.ADMIN)
def listing(request: Request) -> HttpResponse:
    cases = sorted(find_cases(), key=lambda case: not case.obstacle)
    taken = [case for case in cases if not case.obstacle]
    context = {
        "page": Paginator(cases, PAGE_SIZE).get_page(request.GET.get("page")),
        "taken": len(taken),
        "corrected": sum(case.version.is_corrected for case in taken),
        "patients": len({case.version.study.patient_id for case in taken}),
        "folder": FOLDER,
    }
    return render(request, "workstation/viewer/training_cases.html", context)


@require_POST
@needs(Role.ADMIN)
def download(request: Request) -> StreamingHttpResponse:
    cases = find_cases()
    if not (taken := [case.version for case in cases if not case.obstacle]):
        raise InputError("no corrected or confirmed exam can be trained on yet")
    with transaction.atomic():
        for version in taken:
            detail = f"version {version.number}"
            audit.record(request.user, "exported for training", version.study, detail)
    headers = {"Content-Disposition": f'attachment; filename="{FOLDER}.zip"'}
    return StreamingHttpResponse(zipped(cases), "application/zip", headers=headers)
