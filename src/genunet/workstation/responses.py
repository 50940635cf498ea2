"""What every answer has in common: its headers, and how a fault is told."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from genunet.errors import GenunetError, cause_of

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


class Conflict(GenunetError):
    """Someone else changed it first. Nothing was written."""


def refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    """A page for a person, JSON for a page's script."""
    if request.headers.get("Accept") == "application/json":
        return JsonResponse({"error": message}, status=status)
    return render(request, "workstation/refusal.html", {"message": message}, status=status)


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
        return None
