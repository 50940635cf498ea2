from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path(
        "patients/<uuid:patient_id>/follow-up",
        lambda request, **_: HttpResponse(status=501),
        name="follow-up",
    ),
]
