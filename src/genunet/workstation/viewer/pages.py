"""The viewer's page, and what its script reads."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from genunet.imaging.exam import reference_among
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request
from genunet.workstation.models import MaskVersion, Study
from genunet.workstation.store import files, studies
from genunet.workstation.viewer.grids import shown_grid, turned_to
from genunet.workstation.viewer.panel import controls, describe

VIEWED = "viewed exam"


def find_version(study_id: UUID, number: int | str | None = None) -> MaskVersion:
    """The newest, unless a number is given."""
    versions = get_object_or_404(Study, id=study_id).versions.order_by("-number")
    if number is not None:
        is_number = str(number).isdecimal() and len(str(number)) < 10
        versions = versions.filter(number=int(number) if is_number else 0)
    if not (version := versions.first()):
        raise Http404
    return version


@require_safe
def viewer(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    context: dict[str, Any] = {"study": study, "patient": study.patient}
    audit.record(request.user, VIEWED, study)
    if not study.versions.exists():
        return render(request, "workstation/viewer/waiting.html", context)
    version = find_version(study_id, request.GET.get("version"))
    context |= describe(version) | controls(study) | {"settings": _settings(study)}
    return render(request, "workstation/viewer/viewer.html", context)


def _settings(study: Study) -> dict[str, Any]:
    def image_url(name: str) -> str:
        return reverse("viewer-image", args=[study.id, name])

    urls = {name: image_url(name) for name in ("brain", "uncertainty")}
    urls |= {n: reverse(f"mask-{n}", args=[study.id]) for n in ("newest", "save", "upload")}
    return {
        "sequences": [
            {"name": s, "title": s.display, "url": image_url(s)} for s in study.sequences
        ],
        "first": reference_among(study.sequences),
        "urls": urls | {"panel": reverse("viewer-panel", args=[study.id])},
    }


@require_safe
def panel(request: Request, study_id: UUID) -> HttpResponse:
    version = find_version(study_id, request.GET.get("version"))
    audit.record(request.user, VIEWED, version.study)
    return render_panel(request, version)


def render_panel(request: Request, version: MaskVersion) -> HttpResponse:
    return render(request, "workstation/viewer/version.html", describe(version))


@require_safe
def image(request: Request, study_id: UUID, name: str) -> StreamingHttpResponse:
    study = get_object_or_404(Study, id=study_id)
    names = {sequence.value: studies.view_name(sequence) for sequence in study.sequences}
    names |= {"brain": studies.BRAIN, "uncertainty": studies.UNCERTAINTY}
    file = get_object_or_404(study.files.all(), name=names.get(name, ""))
    audit.record(request.user, VIEWED, study)
    headers = {"Content-Length": str(file.size), "Content-Type": "application/gzip"}
    return StreamingHttpResponse(files.chunks(file), headers=headers)


@require_safe
def labels(request: Request, study_id: UUID, number: int) -> HttpResponse:
    version = find_version(study_id, number)
    audit.record(request.user, VIEWED, version.study)
    stored = files.get_volume(version.study, version.file_name)
    shown = turned_to(shown_grid(version.study), stored)
    return HttpResponse(files.volume_bytes(shown), "application/gzip")
