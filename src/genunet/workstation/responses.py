"""What every answer has in common: its headers, and how a fault is told."""

import sys
from collections.abc import Callable

from django.core.exceptions import DisallowedHost, ObjectDoesNotExist, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

from genunet.errors import GenunetError, cause_of
from genunet.workstation.store.database import OUTAGE

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
NO_DATABASE = "the database is unavailable; try again in a moment"


class Conflict(GenunetError):
    """Someone else changed it first. Nothing was written."""


def from_script(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"


def refusal(request: HttpRequest, message: str, status: int, bare: bool = False) -> HttpResponse:
    """A page for a person, JSON for a page's script. A bare page needs no session or database."""
    if from_script(request):
        return JsonResponse({"error": message}, status=status)
    context = {"message": message, "status": status}
    page = render_to_string("workstation/refusal.html", context, None if bare else request)
    return HttpResponse(page, status=status)


def download(content: bytes, name: str, kind: str = "application/octet-stream") -> HttpResponse:
    disposition = content_disposition_header(True, name)
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition})


class Guard:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        response["Content-Security-Policy"] = POLICY
        response["Cache-Control"] = "no-store"
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, GenunetError):
            return refusal(request, cause_of(error), 409 if isinstance(error, Conflict) else 400)
        if isinstance(error, ObjectDoesNotExist):  # deleted since the request began
            return not_found(request, error)
        return None


def malformed(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        message = "the workstation does not answer to this name; use the address that it printed"
        return refusal(request, message, 400, bare=True)
    if isinstance(exception, RequestDataTooBig):
        return refusal(request, "that is more than this page takes", 413, bare=True)
    return refusal(request, "the request could not be read", 400, bare=True)


def forged(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "this came from an outdated page or from another site; reload the page and try again"
    return refusal(request, message, 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, "there is nothing at this address; it may have been deleted", 404)


def failed(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OUTAGE):
        response = refusal(request, NO_DATABASE, 503, bare=True)
        response["Retry-After"] = "5"
        return response
    return refusal(request, "the workstation failed; its log says where", 500, bare=True)
