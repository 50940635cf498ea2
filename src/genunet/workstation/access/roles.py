"""What a view asks of its user. Every view needs a sign-in unless it says otherwise."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from django.http import HttpRequest, HttpResponseBase

from genunet.workstation.models import Role, User
from genunet.workstation.responses import refusal


class Request(HttpRequest):
    """A request of someone who has signed in."""

    user: User


View: TypeAlias = Callable[..., HttpResponseBase]


def needs(role: Role) -> Callable[[View], View]:
    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: Request, **arguments: Any) -> HttpResponseBase:
            if request.user.role < role:
                return refusal(request, f"this needs the {role.label.lower()} role", 403)
            return view(request, **arguments)

        return guarded

    return guard
