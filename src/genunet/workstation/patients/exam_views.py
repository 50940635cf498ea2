"""Correcting whose exam it is and when it was made, and deleting it."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import Role, Study
from genunet.workstation.patients import changes
from genunet.workstation.patients.forms import ExamDay, picked_patient
from genunet.workstation.patients.views import form_page


@form_page
@needs(Role.CLINICIAN)
def move_exam(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    form = ExamDay(request.POST or None, initial={"date": study.date})
    target = picked_patient(request.POST.get("patient", str(study.patient_id)))
    if target is None:
        raise InputError("that patient is no longer there; choose another")
    if day := form.day_for(target):
        changes.refile(study, target, day, request.POST.get("seen", ""), request.user)
        messages.success(request, "The exam is filed here. Check any draft report against that.")
        return redirect("patient", target.id)
    seen = request.POST.get("seen", changes.filing_of(study))
    context = {"form": form, "target": target, "seen": seen}
    return _page(request, "move_exam", study, context, 400 if form.is_bound else 200)


@form_page
@needs(Role.CLINICIAN)
def delete_exam(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    if request.method != "POST":
        return _page(request, "delete_exam", study, {}, 200)
    changes.delete_exam(study, request.user)
    messages.success(request, "The exam is deleted.")
    return redirect("patient", study.patient_id)


def _page(request: Request, name: str, study: Study, context: dict, status: int) -> HttpResponse:
    audit.record(request.user, "viewed a patient's details", study)
    context |= {"patient": study.patient, "study": study}
    return render(request, f"workstation/patients/{name}.html", context, status=status)
