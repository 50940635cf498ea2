from django.http import HttpResponse
from django.urls import path

from genunet.workstation.intake import job_views

urlpatterns = [
    path("import", lambda request, **_: HttpResponse(status=501), name="import"),
    path("progress", job_views.progress, name="progress"),
    path("exams/<uuid:study_id>/retry", job_views.retry, name="retry"),
    path("exams/<uuid:study_id>/delete", job_views.retry, name="delete-exam"),
]
