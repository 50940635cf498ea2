"""The audit trail's page."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.models import AuditEvent, Patient, Role, Study, User

PAGE = 100


class Filter(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.order_by("username"), required=False, empty_label="Everyone"
    )
    patient = forms.UUIDField(required=False)
    before = forms.IntegerField(required=False, min_value=1)  # pages hold still as events arrive


@require_GET
@needs(Role.ADMIN)
def trail(request: Request) -> HttpResponse:
    form = Filter(request.GET)
    if not form.is_valid():
        raise InputError("there is no such user, patient key or page")
    lookups = {"user": "user", "patient": "patient_key", "before": "id__lt"}
    chosen = {lookups[name]: value for name, value in form.cleaned_data.items() if value}
    found = list(
        AuditEvent.objects.filter(**chosen).select_related("user").order_by("-id")[: PAGE + 1]
    )
    events = found[:PAGE]
    patients = Patient.objects.in_bulk({event.patient_key for event in events} - {None})
    studies = Study.objects.only("date").in_bulk({event.study_key for event in events} - {None})
    audit.record(request.user, "viewed the audit trail")
    context = {
        "form": form,
        "rows": [(e, patients.get(e.patient_key), studies.get(e.study_key)) for e in events],
        "older": events[-1].id if len(found) > PAGE else None,
    }
    return render(request, "workstation/access/trail.html", context)
