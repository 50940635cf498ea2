"""Telling when what a signed comparison rests on has changed."""

from typing import Any
from uuid import UUID

from django.db import transaction

from genunet.workstation.followup.history import History, history_of
from genunet.workstation.models import Outdated, Patient, Report, Study


def grounds(whole: History, study: Study) -> list[Any]:
    """All that an exam's comparison rests on but its own outline, as JSON. No file is read."""
    history, choice = whole.until(study), whole.choice
    if len(history.exams) < 2:
        return []
    others = [
        [exam.id.hex, str(exam.date), version and [version.number, bool(version.confirmed_at)]]
        for exam in history.counted
        if exam != study
        for version in [history.versions.get(str(exam.id))]
    ]
    left_out = [str(exam.date) for exam in history.left_out]
    return [others, left_out, str(choice.baseline_id or ""), choice.disease]


def outdated_exams(history: History) -> set[UUID]:
    """Those that were last signed on other grounds than today's."""
    signed = Report.objects.filter(study__in=history.exams, signed_at__isnull=False)
    last = {report.study_id: report.content.get("grounds") for report in signed.order_by("number")}
    return {e.id for e in history.exams if e.id in last and last[e.id] != grounds(history, e)}


@transaction.atomic
def recheck(patient_id: UUID) -> None:
    """Bring the worklist up to date on one patient."""
    if patient := Patient.objects.select_for_update().filter(id=patient_id).first():
        history = history_of(patient)
        listed = set(
            Outdated.objects.filter(study__in=history.exams).values_list("study", flat=True)
        )
        outdated = outdated_exams(history)
        Outdated.objects.filter(study__in=listed - outdated).delete()
        Outdated.objects.bulk_create(Outdated(study_id=key) for key in outdated - listed)
