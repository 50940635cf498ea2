"""The home page: what is waiting for a clinician, and what for the model."""

from django.core.paginator import Page, Paginator
from django.db.models import Case, F, OuterRef, QuerySet, Subquery, When
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from genunet.pipeline.description import LOW_CONFIDENCE
from genunet.workstation.access import audit
from genunet.workstation.access.roles import Request
from genunet.workstation.models import MaskVersion, Outdated, State, Study

PAGE_SIZE = 20
JOB_ORDER = (State.RUNNING, State.FAILED, State.QUEUED)


@require_safe
def worklist(request: Request) -> HttpResponse:
    least_sure = F("confidence").asc(nulls_first=True)
    by_state = Case(*(When(state=state, then=place) for place, state in enumerate(JOB_ORDER)))
    outdated = Study.objects.filter(id__in=Outdated.objects.values("study"))
    lists = {
        "review": Study.objects.filter(state=State.REVIEW).order_by(least_sure, "imported", "id"),
        "jobs": Study.objects.filter(state__in=JOB_ORDER).order_by(by_state, "imported", "id"),
        "confirmed": Study.objects.filter(state=State.CONFIRMED).order_by("imported", "id"),
        "outdated": outdated.order_by("-outdated__since", "id"),
    }
    pages = {name: _page(studies, request.GET.get(name)) for name, studies in lists.items()}
    audit.record(request.user, "viewed the worklist")
    context = pages | {"low": LOW_CONFIDENCE, "is_empty": not any(pages.values())}
    return render(request, "workstation/patients/worklist.html", context)


def _page(studies: QuerySet[Study], number: str | None) -> Page:
    """Only the keys are sorted, and only one page's exams are read."""
    page: Page = Paginator(studies.values_list("id", flat=True), PAGE_SIZE).get_page(number)
    keys = list(page)
    newest = MaskVersion.objects.filter(study=OuterRef("id")).order_by("-number")
    shown = Study.objects.select_related("patient").annotate(
        volumes_ml=Subquery(newest.values("volumes_ml")[:1]),
        version_number=Subquery(newest.values("number")[:1]),
    )
    found = shown.in_bulk(keys)
    page.object_list = [found[key] for key in keys if key in found]
    return page
