"""Withdrawing what is signed. It leaves the exam, which is then as if never reported."""

from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from genunet.errors import InputError
from genunet.results.dicom_sr import Retracted
from genunet.workstation.access import audit
from genunet.workstation.models import REPORT_FILES, Report, Retraction, State, Study, User
from genunet.workstation.reports import drafts, exports
from genunet.workstation.reports.content import zoned
from genunet.workstation.responses import Conflict
from genunet.workstation.store import files

SR = "sr.dcm"
MOST_CHARACTERS = 300  # the reason heads every page


def retract(study: Study, user: User, reason: str, last: str) -> Retraction:
    """`last` is the key of the newest signed report or addendum that the user has seen."""
    reason = " ".join(drafts.plain(reason).split())
    if not 0 < len(reason) <= MOST_CHARACTERS:
        raise InputError(f"a retraction needs a reason, of at most {MOST_CHARACTERS} characters")
    version, now, sr = _as_seen(study, last)[-1].version, timezone.now(), b""
    assert version
    notice = f"RETRACTED by {user} on {zoned(now)}. Do not rely on it. Reason: {reason}"
    if study.is_dicom:
        with suppress(InputError):  # then there never was an SR
            sr = exports.structured_report(version, Retracted(now, notice))
    with transaction.atomic():
        study.lock()
        contents = [report.content for report in _as_seen(study, last)]
        retraction = study.patient.retractions.create(
            study_key=study.id, contents=contents, author=user, time=now, notice=notice
        )
        study.files.filter(name__startswith=REPORT_FILES).update(study=None, retraction=retraction)
        if sr:
            files.put(retraction, SR, sr)
        study.reports.all().delete()
        newest = study.newest_version()
        study.move_to(State.CONFIRMED if newest and newest.confirmed_at else State.REVIEW)
        audit.record(user, "retracted a report", study)
    return retraction


def _as_seen(study: Study, last: str) -> list[Report]:
    signed = drafts.signed_reports(study)
    if not signed or str(signed[-1].pk) != last:
        raise Conflict("nothing was retracted: someone amended or retracted the report meanwhile")
    return signed
