"""What the editor's script asks. Each answer tells how the draft stands."""

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Max
from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST, require_safe

from genunet.errors import InputError
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import Report, Role, Study
from genunet.workstation.reports import drafts
from genunet.workstation.reports.content import COMPARISON
from genunet.workstation.reports.key_images import key_images


class Edit(forms.Form):
    section = forms.CharField()
    revision = forms.CharField(required=False)
    version = forms.IntegerField(min_value=1, max_value=2**31)
    comparison = forms.RegexField("^[0-9a-f]{32}$")
    checked = forms.BooleanField(required=False)


@require_safe
@needs(Role.CLINICIAN)
def state(request: Request, study_id: UUID, number: int) -> JsonResponse:
    return _state(drafts.open_draft(_segmented(study_id), number))


@require_POST
@needs(Role.CLINICIAN)
def save_text(request: Request, study_id: UUID, number: int) -> JsonResponse:
    if not (form := Edit(request.POST)).is_valid():
        raise InputError(f"the edit has no valid {min(form.errors)}")
    edit = form.cleaned_data
    draft = drafts.write(
        _segmented(study_id),
        number,
        request.user,
        edit["section"],
        request.POST.get("text"),
        edit["revision"],
        (edit["version"], edit["comparison"]),
        edit["checked"],
    )
    return _state(draft)


@require_POST
@needs(Role.CLINICIAN)
def choose_image(request: Request, study_id: UUID, number: int) -> JsonResponse:
    study, name = _segmented(study_id), request.POST.get("image", "")
    if name != COMPARISON and all(i.name != name for i in key_images(study, _newest(study))):
        raise InputError("the newest outline has no such key image")
    shown = request.POST.get("shown") == "true"
    return _state(drafts.show_image(study, number, request.user, name, shown))


def _segmented(study_id: UUID) -> Study:
    study = get_object_or_404(Study, id=study_id)
    if not _newest(study):
        raise InputError("this exam is not segmented yet")
    return study


def _newest(study: Study) -> int:
    return study.versions.aggregate(newest=Max("number"))["newest"]


def _state(draft: Report) -> JsonResponse:
    sections: dict[str, Any] = {}
    for key in drafts.titles(draft):
        edit = draft.edits.get(key, {})
        revision = drafts.revision(draft, key)
        sections[key] = {"text": edit.get("text"), "by": edit.get("by"), "revision": revision}
    answer = {"version": _newest(draft.study), "sections": sections, "left_out": draft.left_out}
    return JsonResponse(answer)
