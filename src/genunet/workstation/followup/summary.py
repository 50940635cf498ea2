"""The follow-up, for an exam's report."""

from genunet.measurement.change.arithmetic import listed
from genunet.results.comparison.sentences import sentences
from genunet.workstation.followup.history import History, history_of
from genunet.workstation.models import MaskVersion


def lines_for_report(version: MaskVersion) -> list[str]:
    """Plain sentences that compare this version with the visits before it; none for a first."""
    whole = history_of(version.study.patient)
    study = whole.exams[whole.exams.index(version.study)]
    exams = [exam for exam in whole.exams if exam.date <= study.date]
    # Read anew, since it may have been confirmed after the caller fetched it.
    versions = whole.versions | {str(study.id): study.versions.get(number=version.number)}
    history, baseline = History(whole.choice, exams, versions), whole.choice.baseline
    if len(exams) < 2:
        return []
    if study in history.left_out:
        return ["This exam is left out of the follow-up, so it is not compared with any other."]
    later = baseline in whole.counted and baseline not in exams
    comparison = history.compare(study if later else baseline)
    row = next(row for row in comparison.rows if row.visit.key == str(study.id))
    lines = sentences(comparison, row)
    if not row.assessment:
        place = "is" if row is comparison.baseline and not later else "comes before"
        lines.append(f"This exam {place} the baseline of the follow-up, so it has no category.")
    if history.left_out:
        days = listed(exam.date for exam in history.left_out)
        lines.append(f"Left out of the follow-up by a clinician: the exam of {days}.")
    return lines
