"""The page on which each exam of an upload is checked, and then imported or skipped."""

from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.intake import marks, offers, staging
from genunet.workstation.intake.assignment import Assignment, consequences
from genunet.workstation.intake.filing import AlreadyStored, file_exam
from genunet.workstation.intake.offers import Contents, Offer
from genunet.workstation.intake.staging import Upload
from genunet.workstation.intake.whose import Whose
from genunet.workstation.models import Mark, Role, Study
from genunet.workstation.patients.forms import ExamDay
from genunet.workstation.patients.views import form_page


@form_page
@needs(Role.CLINICIAN)
def confirm(request: Request, upload_id: UUID, exam: str = "") -> HttpResponse:
    try:
        with staging.opened(upload_id, request.user.key) as upload:
            contents = _contents(upload)
            if exam and exam not in upload.settled:
                return _confirm(request, upload, contents, exam)
            left = [offer for offer in contents.offers if offer.key not in upload.settled]
            return redirect("upload-exam", upload.id, (_new(left) or left)[0].key)
    except staging.Gone as gone:  # as after a second click on its last exam
        messages.info(request, f"{str(gone).capitalize()}.")
        return redirect("worklist")


@require_safe
@needs(Role.CLINICIAN)
def thumbnail(request: Request, upload_id: UUID, key: str) -> HttpResponse:
    with staging.opened(upload_id, request.user.key) as upload:
        contents = _contents(upload)
    for image in (*contents.strays, *(i for offer in contents.offers for i in offer.images)):
        if image.key == key:
            return HttpResponse(image.thumbnail(), "image/png")
    raise Http404


def _contents(upload: Upload) -> Contents:
    upload.finish()
    if not (contents := offers.contents_of(upload)).offers:
        raise staging.Gone
    return contents


def _confirm(request: Request, upload: Upload, contents: Contents, key: str) -> HttpResponse:
    if not (offer := next((offer for offer in contents.offers if offer.key == key), None)):
        raise Http404
    if "skip" in request.POST:
        return _settle(upload, contents, offer, None)
    assignment = Assignment(offer, contents.others(offer), request.POST.dict())
    whose = Whose(offer, upload, request.POST)
    when = ExamDay(request.POST or None, initial={"date": offer.day})
    stored, error, status = _stored(assignment), "", 200
    if request.method == "POST":
        try:
            study = _import(request, assignment, whose, when, stored)
            messages.success(request, "The exam is imported, and queued for segmentation.")
            return _settle(upload, contents, offer, study)
        except AlreadyStored as duplicate:
            stored, status = duplicate.study, 409
        except InputError as fault:
            error, status = str(fault), 400
    if known := stored.patient if stored else whose.matched:
        upload.note_patient(known.id)
    audit.record(request.user, "viewed an upload", known)
    new = {offer.key for offer in _new(contents.offers)}
    context = {
        **{"upload": upload, "contents": contents, "offer": offer, "stored": stored},
        **{"assignment": assignment, "whose": whose, "when": when, "error": error},
        "exams": [(other, _standing(other, upload, new)) for other in contents.offers],
        "consequences": consequences(),
    }
    return render(request, "workstation/intake/confirm.html", context, status=status)


def _import(
    request: Request, assignment: Assignment, whose: Whose, when: ExamDay, stored: Study | None
) -> Study:
    if stored:
        raise AlreadyStored(stored)
    if not (day := when.day_for(whose.patient())):
        raise InputError("correct the exam's date")
    return file_exam(assignment, whose.patient, day, request.user)


def _stored(assignment: Assignment) -> Study | None:
    """As far as it shows without decoding a series."""
    if assignment.offer.identity:
        return marks.stored_with([assignment.offer.mark])
    return marks.stored_with(assignment.scan_marks().values())


def _settle(upload: Upload, contents: Contents, offer: Offer, study: Study | None) -> HttpResponse:
    upload.settled[offer.key] = str(study.patient_id) if study else ""
    if _new([other for other in contents.offers if other.key not in upload.settled]):
        upload.save()
        return redirect("upload", upload.id)
    offers.discard(upload)
    patients = set(upload.settled.values()) - {""}
    return redirect("patient", patients.pop()) if len(patients) == 1 else redirect("worklist")


def _new(among: list[Offer]) -> list[Offer]:
    known = Mark.objects.filter(digest__in=[offer.mark for offer in among])
    digests = set(known.values_list("digest", flat=True))
    return [offer for offer in among if offer.mark not in digests]


def _standing(offer: Offer, upload: Upload, new: set[str]) -> str:
    if offer.key in upload.settled:
        return "Imported" if upload.settled[offer.key] else "Skipped"
    return "" if offer.key in new else "Already here"
