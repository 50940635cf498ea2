"""The follow-up page, its table, and the choices that both rest on."""

from uuid import UUID

from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from genunet.errors import InputError
from genunet.files import csv_bytes
from genunet.measurement.change.survey import Disease
from genunet.results.comparison.records import table_rows
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.followup.history import choice_of, history_of
from genunet.workstation.followup.page import context_of
from genunet.workstation.models import FollowUpChoice, Patient, Role, Study
from genunet.workstation.responses import Conflict, download


@require_safe
def page(request: Request, patient_id: UUID) -> HttpResponse:
    patient = get_object_or_404(Patient, id=patient_id)
    history = history_of(patient)
    context = {"patient": patient, "history": history, "diseases": list(Disease)}
    if len(history.counted) > 1:
        context |= context_of(history, history.compare(history.choice.baseline), request.GET)
    audit.record(request.user, "viewed a follow-up", patient)
    return render(request, "workstation/followup/page.html", context)


@require_safe
def table(request: Request, patient_id: UUID) -> HttpResponse:
    patient = get_object_or_404(Patient, id=patient_id)
    history = history_of(patient)
    if not history.counted:
        raise InputError("this patient has no exam to compare")
    comparison = history.compare(history.choice.baseline)
    versions = (history.versions.get(row.visit.key) for row in comparison.rows)
    rows = [
        {"exam": exam.code, "mask_version": version and version.number} | cells
        for exam, version, cells in zip(
            history.counted, versions, table_rows(comparison), strict=True
        )
    ]
    audit.record(request.user, "downloaded a follow-up", patient)
    name = f"follow-up-{patient.id.hex[:12]}.csv"
    return download(csv_bytes(list(rows[0]), rows), name, "text/csv; charset=utf-8")


@require_POST
@needs(Role.CLINICIAN)
def choose(request: Request, patient_id: UUID) -> HttpResponse:
    with transaction.atomic():
        patient = get_object_or_404(Patient.objects.select_for_update(), id=patient_id)
        choice = choice_of(patient)
        if request.POST.get("revision") != str(choice.revision):
            raise Conflict("someone changed this follow-up meanwhile; open it again")
        _fill(choice, request.POST, {str(study.id): study for study in patient.studies.all()})
        choice.revision += 1
        choice.save()
        audit.record(request.user, "changed a follow-up", patient, _described(choice))
    return redirect("follow-up", patient.id)


def _fill(choice: FollowUpChoice, posted: QueryDict, exams: dict[str, Study]) -> None:
    baseline, disease = posted.get("baseline", ""), posted.get("disease", "")
    left_out = set(posted.getlist("left_out"))
    if not left_out <= exams.keys() or baseline not in ("", *exams):
        raise InputError("that is no exam of this patient's")
    if disease not in ("", *Disease):
        raise InputError(f"the disease is {' or '.join(Disease)}")
    if baseline in left_out:
        raise InputError("the baseline cannot be left out; choose another")
    choice.baseline, choice.disease, choice.left_out = (
        exams.get(baseline),
        disease,
        sorted(left_out),
    )


def _described(choice: FollowUpChoice) -> str:
    baseline = choice.baseline.code if choice.baseline else "not chosen"
    measured = {"": "not chosen", Disease.ENHANCING: "T1ce", Disease.NON_ENHANCING: "FLAIR"}
    return (
        f"baseline {baseline}; sequence {measured[choice.disease]}; {len(choice.left_out)} left out"
    )
