"""Being signed in: every view needs it, and idleness ends it."""

import time
from collections.abc import Callable
from typing import Any

from django.contrib.auth import login
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac

from genunet.workstation.models import User
from genunet.workstation.responses import from_script, refusal

RENEW_SECONDS = 60
SIGNED_OUT = "you are signed out; sign in again in another tab, then try once more in this one"


class SignInRequired(LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:
        polling = from_script(request) and request.method == "GET"  # no sign that anyone is there
        if request.user.is_authenticated and not polling:
            _renew(request)
        return super().process_view(request, *view)

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if from_script(request):
            return refusal(request, SIGNED_OUT, 401)
        if request.method == "POST":  # signing in could not lead back to it
            return redirect("sign-in")
        return super().handle_no_permission(request, view_func)


def begin(request: HttpRequest, user: User) -> None:
    login(request, user)
    # The user's own CSRF secret in place of a random one, so that a page with unsaved work
    # can still save once its author, and no one else, has signed in again.
    secret = salted_hmac(f"csrf {user.pk}", user.get_session_auth_hash(), algorithm="sha256")
    request.META["CSRF_COOKIE"] = secret.hexdigest()[:32]


def _renew(request: HttpRequest) -> None:
    """Any change to a session moves its expiry."""
    if time.time() - request.session.get("renewed", 0) > RENEW_SECONDS:
        request.session["renewed"] = time.time()
