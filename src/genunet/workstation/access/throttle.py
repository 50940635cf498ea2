"""Slowing down the guessing of passwords."""

import threading
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from genunet.errors import GenunetError
from genunet.workstation.access.digests import digest_of
from genunet.workstation.models import User, WrongPassword

WINDOW = timedelta(minutes=5)
PER_ACCOUNT = 5
PER_ADDRESS = 20
BROWSER_MEMORY = timedelta(days=180)

_one_at_a_time = threading.Lock()  # or guesses sent together would all pass the count


class Throttled(GenunetError):
    """The password was not looked at."""


def attempt(limits: dict[str, int], is_right: Callable[[], bool]) -> bool:
    """Try a password, unless one of the sources has used up its wrong ones."""
    sources = {digest_of(source): limit for source, limit in limits.items()}
    with _one_at_a_time:
        since = timezone.now() - WINDOW
        recent = WrongPassword.objects.filter(time__gt=since)
        if any(recent.filter(source=s).count() >= limit for s, limit in sources.items()):
            minutes = WINDOW.seconds // 60
            raise Throttled(f"too many wrong passwords; try again in {minutes} minutes")
        if is_right():
            return True
        WrongPassword.objects.filter(time__lte=since).delete()
        WrongPassword.objects.bulk_create(WrongPassword(source=source) for source in sources)
        return False


def sign_in_limits(request: HttpRequest, username: str) -> dict[str, int]:
    """A browser in which the user has signed in counts alone, so no outsider can lock it out."""
    if request.get_signed_cookie(_cookie(username), None, username, BROWSER_MEMORY):
        return {f"browser {username}": PER_ACCOUNT}
    address = request.META["REMOTE_ADDR"]
    return {f"account {username}": PER_ACCOUNT, f"address {address}": PER_ADDRESS}


def remember_browser(response: HttpResponse, user: User) -> None:
    response.set_signed_cookie(
        _cookie(user.username),
        "known",
        salt=user.username,
        max_age=BROWSER_MEMORY,
        path=reverse("sign-in"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )


def _cookie(username: str) -> str:
    return "browser-" + salted_hmac("browser", username, algorithm="sha256").hexdigest()[:12]
