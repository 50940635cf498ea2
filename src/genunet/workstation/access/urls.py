from django.http import HttpResponse
from django.urls import path

urlpatterns = [
    path("sign-in", lambda request, **_: HttpResponse(status=501), name="sign-in"),
    path("sign-out", lambda request, **_: HttpResponse(status=501), name="sign-out"),
    path("account", lambda request, **_: HttpResponse(status=501), name="account"),
    path("users", lambda request, **_: HttpResponse(status=501), name="users"),
    path("audit", lambda request, **_: HttpResponse(status=501), name="audit"),
]
