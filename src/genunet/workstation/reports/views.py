"""The report's pages: the editor, the last reading before signing, and what was signed."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from genunet.errors import cause_of
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.followup.history import history_of
from genunet.workstation.followup.outdated import grounds
from genunet.workstation.followup.summary import account_for_report
from genunet.workstation.models import Report, Retraction, Role, Study
from genunet.workstation.reports import drafts, exports, retracting, signing
from genunet.workstation.reports.content import as_data, patient_details
from genunet.workstation.reports.documents import Document, frozen, retracted
from genunet.workstation.reports.key_images import KeyImage
from genunet.workstation.responses import Conflict


@require_safe
def report(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    newest, signed = study.newest_version(), drafts.signed_reports(study)
    if newest and not signed and request.user.is_clinician:
        return _editor(request, study)
    context: dict[str, Any] = {"newest": newest}
    if signed:
        last = signed[-1].content
        context |= {
            "documents": [_shown(frozen(report)) for report in reversed(signed)],
            "version": last["version"],
            "details_changed": last["patient"] != patient_details(study.patient),
            "outdated": _outdated(signed[-1]),
            "has_draft": study.reports.filter(signed_at__isnull=True).exists(),
        }
    return _page(request, study, "signed", "viewed the report", context)


@require_safe
@needs(Role.CLINICIAN)
def addendum(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    return _editor(request, study) if drafts.signed_reports(study) else redirect("report", study_id)


@require_http_methods(["GET", "HEAD", "POST"])
@needs(Role.CLINICIAN)
def sign(request: Request, study_id: UUID, number: int) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    if study.reports.filter(number=number, signed_at__isnull=False).exists():
        messages.warning(request, "That is signed already. This is what was signed.")
        return redirect("report", study_id)
    refusal = ""
    if request.method == "POST":
        try:
            seen, checked = request.POST.get("seen", ""), "checked_outline" in request.POST
            signing.sign(study, number, request.user, seen, checked)
        except Conflict as conflict:
            refusal = cause_of(conflict)
            study.refresh_from_db()
        else:
            messages.success(request, "Signed.")
            return redirect("report", study_id)
    draft = signing.current_draft(study, number)
    document = draft.document()
    context = {
        "draft": draft,
        "document": _shown(document),
        "seen": drafts.digest(document.content),
        "obstacles": draft.obstacles(),
        "refusal": refusal,
        "changed_since_editor": request.GET.get("opened") not in (None, str(draft.version.number)),
    }
    response = _page(request, study, "sign", "viewed a draft", context)
    response.status_code = 409 if refusal else 200
    return response


@require_POST
@needs(Role.CLINICIAN)
def discard(request: Request, study_id: UUID, number: int) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    drafts.discard(study, number, request.user, request.POST.get("revision", ""))
    messages.success(request, "The draft addendum is discarded.")
    return HttpResponse(status=204)


@require_http_methods(["GET", "HEAD", "POST"])
@needs(Role.CLINICIAN)
def retract(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    if request.method == "POST":
        reason, last = (request.POST.get(name, "") for name in ("reason", "last"))
        return redirect("retraction", retracting.retract(study, request.user, reason, last).id)
    if not (signed := drafts.signed_reports(study)):
        return redirect("report", study_id)
    context = {"last": signed[-1], "most_characters": retracting.MOST_CHARACTERS}
    return _page(request, study, "retract", "viewed the report", context)


@require_safe
def retraction(request: Request, retraction_id: UUID) -> HttpResponse:
    found = get_object_or_404(Retraction, id=retraction_id)
    audit.record(request.user, "viewed a retracted report", found.patient, found.exam["code"])
    context = {
        "patient": found.patient,
        "retraction": found,
        "documents": [_shown(document) for document in retracted(found)],
        "has_sr": found.files.filter(name=retracting.SR).exists(),
        "exam": found.patient.studies.filter(id=found.study_key).first(),
    }
    return render(request, "workstation/reports/retraction.html", context)


def _outdated(last: Report) -> dict[str, Any] | None:
    """How the signed version would be compared today, if anything that it rests on has changed."""
    assert last.version
    if last.content["grounds"] == grounds(history_of(last.study.patient), last.study):
        return None
    then, now = last.content["compared"], as_data(account_for_report(last.version))
    return {"then": then, "now": now, "differs": then != now}


def _editor(request: Request, study: Study) -> HttpResponse:
    draft = signing.current_draft(study)
    sections = draft.sections()
    context = {
        "draft": draft,
        "version": draft.version.number,
        "sections": sections,
        "outline": draft.outline(),
        "images": _inline(draft.offered_images()),
        "earlier": draft.earlier[::-1],
        "most_characters": drafts.MOST_CHARACTERS,
        "start": {"version": draft.basis[0], "comparison": draft.basis[1], "sections": sections},
    }
    return _page(request, study, "editor", "viewed a draft", context)


def _page(
    request: Request, study: Study, name: str, action: str, context: dict[str, Any]
) -> HttpResponse:
    audit.record(request.user, action, study)
    context |= {"study": study, "patient": study.patient, "kinds": exports.kinds_for(study)}
    context["retractions"] = study.patient.retractions.filter(study_key=study.id)
    return render(request, f"workstation/reports/{name}.html", context)


def _shown(document: Document) -> dict[str, Any]:
    return document.content | {"images": _inline(document.images)}


def _inline(images: Iterable[KeyImage]) -> list[dict[str, str]]:
    """In the page itself, so that they are always those of its text."""
    return [
        {"name": i.name, "caption": i.caption, "base64": b64encode(i.jpeg).decode()} for i in images
    ]
