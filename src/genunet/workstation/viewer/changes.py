"""The requests that correct, restore and confirm a mask. Each change answers with its panel."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from genunet.errors import InputError
from genunet.imaging.labels import Tissue, tissues_for
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import Role
from genunet.workstation.store import masks
from genunet.workstation.templatetags.formats import moment
from genunet.workstation.viewer import corrections
from genunet.workstation.viewer.meanings import NAMES, MeaningInDoubt
from genunet.workstation.viewer.pages import find_version, render_panel
from genunet.workstation.viewer.uploads import read_upload


class Change(forms.Form):
    based_on = forms.IntegerField(min_value=1)


class Drawing(Change):
    voxels = forms.FileField()
    note = forms.CharField(max_length=200, required=False)


class Upload(forms.Form):
    file = forms.FileField()
    tissues = forms.TypedMultipleChoiceField(
        choices=[(tissue.value, name) for tissue, name in NAMES.items()],
        coerce=lambda value: Tissue(int(value)),
        required=False,
    )


def _posted(kind: type[forms.Form], request: Request) -> dict[str, Any]:
    form = kind(request.POST, request.FILES)
    for name, errors in form.errors.items():
        raise InputError(f"{name}: {errors[0]}")
    return form.cleaned_data


@require_safe
@needs(Role.CLINICIAN)
def newest(request: Request, study_id: UUID) -> HttpResponse:
    version = find_version(study_id)
    facts = {"number": version.number, "author": version.author_name}
    return JsonResponse(facts | {"time": moment(version.created), "token": get_token(request)})


@require_POST
@needs(Role.CLINICIAN)
def save(request: Request, study_id: UUID) -> HttpResponse:
    study, posted = find_version(study_id).study, _posted(Drawing, request)
    labels = corrections.read_drawing(study, posted["voxels"])
    saved = corrections.store(study, labels, request.user, posted["based_on"], posted["note"])
    return render_panel(request, saved)


@require_POST
@needs(Role.CLINICIAN)
def upload(request: Request, study_id: UUID) -> HttpResponse:
    """Stores nothing. It answers with labels for the clinician to save, or with a question."""
    study, posted = find_version(study_id).study, _posted(Upload, request)
    try:
        labels, origin = read_upload(study, posted["file"], posted["tissues"])
    except MeaningInDoubt as doubt:
        choices = [(t, NAMES[t]) for t in (*tissues_for(study.regions), Tissue.BACKGROUND)]
        context = {"rows": doubt.rows, "choices": choices}
        return render(request, "workstation/viewer/tissues.html", context)
    headers = {"Mask-Origin": str(origin)}
    return HttpResponse(masks.labels_bytes(labels), "application/gzip", headers=headers)


@require_POST
@needs(Role.CLINICIAN)
def restore(request: Request, study_id: UUID, number: int) -> HttpResponse:
    old, based_on = find_version(study_id, number), _posted(Change, request)["based_on"]
    labels, note = masks.read_labels(old), f"Version {number} restored"
    return render_panel(request, corrections.store(old.study, labels, request.user, based_on, note))


@require_POST
@needs(Role.CLINICIAN)
def confirm(request: Request, study_id: UUID, number: int) -> HttpResponse:
    version = find_version(study_id, number)
    masks.confirm(version, request.user)
    return render_panel(request, version)
