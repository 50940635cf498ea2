"""Following a job, and trying a failed one again."""

from uuid import UUID

from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_GET, require_POST

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request, needs
from genunet.workstation.intake import jobs
from genunet.workstation.models import Role, State, Study


@require_GET
def progress(request: Request) -> HttpResponse:
    """Of those among the exams asked for that are still queued or running."""
    try:
        keys = [UUID(key) for key in request.GET.getlist("exam")]
    except ValueError:
        raise InputError("that is no exam's key") from None
    unfinished = Study.objects.filter(id__in=keys, state__in=(State.QUEUED, State.RUNNING))
    return JsonResponse({str(s.id): s.job for s in unfinished.only("state", "stage", "progress")})


@require_POST
@needs(Role.CLINICIAN)
def retry(request: Request, study_id: UUID) -> HttpResponse:
    study = get_object_or_404(Study, id=study_id)
    trust_names = "trust_names" in request.POST
    with transaction.atomic():
        if jobs.retry(study, trust_names):
            detail = "trusting its sequences' names" if trust_names else ""
            audit.record(request.user, "queued an exam again", study, detail)
    return redirect("viewer", study.id)
