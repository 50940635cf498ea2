"""The follow-up, for an exam's report."""

from dataclasses import replace

from genunet.measurement.change.arithmetic import listed
from genunet.results.comparison.sentences import Account, account
from genunet.workstation.followup.history import history_of
from genunet.workstation.models import MaskVersion

NAMES = "Numbers are those of this exam's lesions; a letter follows a lesion from visit to visit."


def account_for_report(version: MaskVersion) -> Account | None:
    """This version against the visits before it; None for a first."""
    whole = history_of(version.study.patient)
    study = whole.exams[whole.exams.index(version.study)]
    # Read anew, since it may have been confirmed after the caller fetched it.
    versions = whole.versions | {str(study.id): study.versions.get(number=version.number)}
    history, baseline = replace(whole.until(study), versions=versions), whole.choice.baseline
    if len(history.exams) < 2:
        return None
    if study in history.left_out:
        return Account("This exam is left out of the follow-up, so it is compared with no other.")
    later = baseline in whole.counted and baseline not in history.exams
    comparison = history.compare(study if later else baseline)
    row = next(row for row in comparison.rows if row.visit.key == str(study.id))
    told = account(comparison, row)
    if not row.assessment:
        place = "is" if row is comparison.baseline and not later else "comes before"
        headline = f"This exam {place} the baseline of the follow-up, so it has no category."
        told = replace(told, headline=headline)
    if history.left_out:
        days = listed(exam.date for exam in history.left_out)
        note = f"Left out of the follow-up by a clinician: the exam of {days}."
        told = replace(told, doubts=[*told.doubts, note])
    return replace(told, cautions=[*told.cautions, NAMES]) if row.tracks else told
