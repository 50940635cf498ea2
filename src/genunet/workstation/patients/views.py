"""The pages that list patients, and those of one patient."""

from contextlib import suppress
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import IntegrityError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst
from django.views.decorators.http import require_http_methods, require_safe

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.followup.history import history_of
from genunet.workstation.followup.outdated import outdated_exams
from genunet.workstation.models import Patient, Role
from genunet.workstation.patients import changes, history, names, search
from genunet.workstation.patients.forms import Details, details_of
from genunet.workstation.patients.matching import resembling
from genunet.workstation.responses import Conflict

PAGE_SIZE, PICKER_SIZE = 50, 6
LAST_PAGE = 10**6
form_page = require_http_methods(["GET", "HEAD", "POST"])


class Paging(forms.Form):
    page = forms.IntegerField(min_value=1, max_value=LAST_PAGE)


@form_page
def patients(request: Request) -> HttpResponse:
    """A search is posted, to keep names out of addresses. A script asks for a `part` alone."""
    query, part, paging = (
        request.POST.get("query", ""),
        request.POST.get("part"),
        Paging(request.POST),
    )
    page = paging.cleaned_data["page"] if paging.is_valid() else 1
    found, more = search.find(query, page, PICKER_SIZE if part == "choices" else PAGE_SIZE)
    audit.record(request.user, "viewed the list of patients")
    template = part if part in ("results", "choices") else "patients"
    context = {"query": query, "found": found, "page": page, "more": more}
    return render(request, f"workstation/patients/{template}.html", context)


@require_safe
def patient_history(request: Request, patient_id: UUID) -> HttpResponse:
    patient = get_object_or_404(Patient, id=patient_id)
    audit.record(request.user, "viewed a patient's history", patient)
    visits = history.visits_of(patient)
    context = {"patient": patient, "visits": visits, "events": history.events_of(patient, visits)}
    context["outdated"] = outdated_exams(history_of(patient))
    context["retractions"] = patient.retractions.all()
    return render(request, "workstation/patients/history.html", context)


@form_page
@needs(Role.CLINICIAN)
def add_patient(request: Request) -> HttpResponse:
    form, similar = Details(request.POST or None), []
    if form.is_valid():
        patient = form.patient()
        if "warned" in request.POST or not resembling(patient):
            with suppress(IntegrityError):
                changes.add(patient, request.user)
                return redirect("patient", patient.id)
        similar = resembling(patient)
    context, status = {"form": form, "similar": similar}, 400 if form.is_bound else 200
    return render(request, "workstation/patients/add.html", context, status=status)


@form_page
@needs(Role.CLINICIAN)
def edit_patient(request: Request, patient_id: UUID) -> HttpResponse:
    patient = get_object_or_404(Patient, id=patient_id)
    form = Details(request.POST or None, initial=details_of(patient))
    revision, status = request.POST.get("revision", patient.revision), 400 if form.is_bound else 200
    if form.is_valid():
        try:
            changes.edit(patient, form.patient(), request.POST.get("revision", ""), request.user)
            messages.success(request, "The details are saved.")
            return redirect("patient", patient.id)
        except InputError as clash:
            form.add_error("hospital_id", f"{capfirst(str(clash))}.")
        except Conflict as conflict:
            patient = get_object_or_404(Patient, id=patient_id)
            revision, status = patient.revision, 409
            advice = "Theirs are shown at the top of the page; save again to replace them."
            form.add_error(None, f"{capfirst(str(conflict))}. {advice}")
    audit.record(request.user, "viewed a patient's details", patient)
    context = {"patient": patient, "form": form, "revision": revision}
    return render(request, "workstation/patients/edit.html", context, status=status)


@form_page
@needs(Role.ADMIN)
def delete_patient(request: Request, patient_id: UUID) -> HttpResponse:
    patient = get_object_or_404(Patient, id=patient_id)
    expected, typed = patient.hospital_id or patient.name, request.POST.get("typed", "").strip()
    if typed and names.words(typed) == names.words(expected):
        changes.delete_patient(patient, request.user)
        messages.success(request, "The patient and all their data are deleted.")
        return redirect("patients")
    audit.record(request.user, "viewed a patient's details", patient)
    refused = request.method == "POST"
    context = {"patient": patient, "expected": expected, "refused": refused}
    return render(
        request, "workstation/patients/delete.html", context, status=400 if refused else 200
    )
