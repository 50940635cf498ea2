from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("import", lambda request, **_: HttpResponse(status=501), name="import"),
]
