"""The views that answer with a file. Its name tells nothing of the patient."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import MaskVersion, Retraction, Role, Study
from genunet.workstation.reports import drafts, exports, retracting, signing
from genunet.workstation.reports.documents import retracted
from genunet.workstation.reports.pdf import render_pdf
from genunet.workstation.responses import download
from genunet.workstation.store import files


@require_safe
def of_version(request: Request, study_id: UUID, number: int, kind: str) -> HttpResponse:
    version = get_object_or_404(MaskVersion, study_id=study_id, number=number)
    study = version.study
    if kind not in exports.KINDS:
        raise Http404
    if not (export := exports.kinds_for(study).get(kind)):
        raise InputError("this exam was not imported as DICOM, so it has no DICOM export")
    content = export.make(version)
    audit.record(request.user, "downloaded", study, f"{export.label}, outline version {number}")
    return download(content, f"{study.code}-v{number}-{export.suffix}", export.media_type)


@require_safe
def signed_pdf(request: Request, study_id: UUID) -> HttpResponse:
    """The PDF of the last signing, which holds the original and every addendum."""
    study = get_object_or_404(Study, id=study_id)
    if not (signed := drafts.signed_reports(study)):
        raise InputError("this exam has no signed report")
    last = signed[-1]
    content = files.get(study, last.file_name(signing.PDF))
    audit.record(request.user, "downloaded", study, f"PDF, {last.title}")
    name = f"report-with-addendum-{last.number}" if last.number else "report"
    return download(content, f"{study.code}-{name}.pdf", "application/pdf")


@require_safe
@needs(Role.CLINICIAN)
def draft_pdf(request: Request, study_id: UUID, number: int) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    draft = signing.current_draft(study, number)
    content = signing.whole_pdf(study, draft.document(to_sign=False))
    audit.record(request.user, "downloaded", study, f"Draft PDF, {draft.report.title}")
    return download(content, f"{study.code}-draft.pdf", "application/pdf")


@require_safe
def of_retraction(request: Request, retraction_id: UUID, kind: str) -> HttpResponse:
    retraction = get_object_or_404(Retraction, id=retraction_id)
    if kind == "pdf":
        content, suffix, media_type = render_pdf(retracted(retraction)), "pdf", "application/pdf"
    elif kind == "sr":
        content, suffix, media_type = files.get(retraction, retracting.SR), "dcm", exports.DICOM
    else:
        raise Http404
    code = retraction.exam["code"]
    audit.record(
        request.user, "downloaded", retraction.patient, f"Retracted {kind.upper()}, {code}"
    )
    return download(content, f"{code}-retracted-report.{suffix}", media_type)
