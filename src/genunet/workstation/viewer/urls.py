from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("exams/<uuid:study_id>", lambda request, **_: HttpResponse(status=501), name="viewer"),
    path("training-cases", lambda request, **_: HttpResponse(status=501), name="training-cases"),
]
