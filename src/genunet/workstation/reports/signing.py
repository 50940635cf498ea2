"""Signing: the one moment at which a draft is frozen."""

from django.db import transaction
from django.utils import timezone

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.models import State, Study, User
from genunet.workstation.reports import drafts
from genunet.workstation.reports.content import Draft, isolated, zoned
from genunet.workstation.reports.documents import Document, frozen
from genunet.workstation.reports.pdf import render_pdf
from genunet.workstation.responses import Conflict
from genunet.workstation.store import files, masks

PDF = "report.pdf"


def current_draft(study: Study, number: int | None = None) -> Draft:
    if not (version := study.newest_version()):
        raise InputError("this exam is not segmented yet")
    return Draft(drafts.open_draft(study, number), version)


def sign(study: Study, number: int, user: User, seen: str, checked_outline: bool) -> None:
    """`seen` is the digest of the content that the signer read."""
    draft, document = _as_seen(study, number, seen)
    if not (draft.version.confirmed_at or checked_outline):
        raise InputError(
            f"nothing was signed: first check outline version {draft.version.number}, and say so"
        )
    now, content = timezone.now(), document.content
    content["signature"] = {"name": str(user), "time": zoned(now)}
    if content["outline"] and not draft.version.confirmed_at:
        content["outline"]["history"].append(f"Confirmed by {isolated(user)} on signing.")
    pdf = whole_pdf(study, document)  # slow, so before the lock; what it shows is checked again
    with transaction.atomic():
        study.lock()
        draft, _ = _as_seen(Study.objects.get(id=study.id), number, seen)
        masks.confirm(draft.version, user)
        report = draft.report
        report.signed_by, report.signed_at = user, now
        report.version, report.content = draft.version, content
        report.edits, report.left_out = {}, []
        report.save()
        for image in document.images:
            files.put(study, report.file_name(f"{image.name}.jpg"), image.jpeg)
        files.put(study, report.file_name(PDF), pdf)
        study.move_to(State.SIGNED)
        audit.record(user, "signed", study, f"{report.title}, outline version {content['version']}")


def whole_pdf(study: Study, newest: Document) -> bytes:
    """The document, and after it all that was signed before it, newest first."""
    earlier = drafts.signed_reports(study)
    original = files.get(study, earlier[0].file_name(PDF)) if earlier else None
    return render_pdf([newest, *map(frozen, reversed(earlier))], original)


def _as_seen(study: Study, number: int, seen: str) -> tuple[Draft, Document]:
    draft = current_draft(study, number)
    document = draft.document()
    if drafts.digest(document.content) != seen:
        raise Conflict(
            "nothing was signed: the text, outline, comparison or patient details changed "
            "after you read them; read the report again"
        )
    if obstacles := draft.obstacles():
        raise InputError(f"nothing was signed. {obstacles[0]}")
    return draft, document
