"""What happened to a patient's exams, and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from genunet.workstation.models import AuditEvent, MaskVersion, Patient, Study
from genunet.workstation.patients import changes

_FROM_THE_TRAIL = (
    *(changes.EDITED, changes.REDATED, changes.DELETED),
    *(changes.MOVED_AWAY, changes.MOVED_HERE),
)


@dataclass(frozen=True)
class Visit:
    study: Study
    versions: list[MaskVersion]  # the newest first


@dataclass(frozen=True)
class Event:
    time: datetime
    who: object
    what: str


def visits_of(patient: Patient) -> list[Visit]:
    studies = patient.studies.order_by("-date", "-imported").prefetch_related(
        "imported_by", "versions__author", "versions__confirmed_by", "reports__signed_by"
    )
    return [Visit(s, sorted(s.versions.all(), key=lambda v: -v.number)) for s in studies]


def events_of(patient: Patient, visits: list[Visit]) -> list[Event]:
    trail = AuditEvent.objects.filter(patient_key=patient.id, action__in=_FROM_THE_TRAIL)
    events = [
        Event(e.time, e.user, f"{e.action} ({e.detail})" if e.detail else e.action)
        for e in trail.select_related("user")
    ]
    events += [event for visit in visits for event in _events(visit)]
    events += [
        Event(each.time, each.author, f"retracted the report on the exam of {each.exam['date']}")
        for each in patient.retractions.select_related("author")
    ]
    return sorted(events, key=lambda event: event.time, reverse=True)


def _events(visit: Visit) -> Iterator[Event]:
    study, exam = visit.study, f"the exam of {visit.study.date}"
    yield Event(study.imported, study.imported_by or "The workstation", f"imported {exam}")
    for version in visit.versions:
        outline = f"version {version.number} of {exam}"
        what = f"saved {outline}" if version.author else f"outlined {exam}"
        yield Event(version.created, version.author_name, what)
        if version.confirmed_at:
            yield Event(version.confirmed_at, version.confirmed_by, f"confirmed {outline}")
    for report in study.reports.all():
        if report.signed_at:
            what = f"signed {'' if report.number else 'the '}{report.title.lower()} on {exam}"
            yield Event(report.signed_at, report.signed_by, what)
