from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("", lambda request, **_: HttpResponse(status=501), name="worklist"),
    path("patients", lambda request, **_: HttpResponse(status=501), name="patients"),
    path(
        "patients/<uuid:patient_id>", lambda request, **_: HttpResponse(status=501), name="patient"
    ),
]
