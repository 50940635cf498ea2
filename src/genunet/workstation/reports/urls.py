from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path(
        "exams/<uuid:study_id>/report", lambda request, **_: HttpResponse(status=501), name="report"
    ),
    path(
        "exams/<uuid:study_id>/versions/<int:number>/<slug:kind>",
        lambda request, **_: HttpResponse(status=501),
        name="download",
    ),
]
