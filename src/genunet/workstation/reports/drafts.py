"""The text of a report until it is signed. Each section is saved and guarded by itself."""

import hashlib
import json
import re

from django.db import transaction
from django.utils import timezone

from genunet.errors import InputError
from genunet.workstation.access import audit
from genunet.workstation.models import Report, Study, User
from genunet.workstation.responses import Conflict
from genunet.workstation.templatetags.formats import moment

REPORT_SECTIONS = {
    "clinical": "Clinical information",
    "technique": "Technique",
    "findings": "Findings",
    "impression": "Impression",
}
ADDENDUM_SECTIONS = {"addendum": "Addendum"}
MOST_CHARACTERS = 20_000  # in a section


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def signed_reports(study: Study) -> list[Report]:
    """The original, then its addenda."""
    return list(study.reports.filter(signed_at__isnull=False).order_by("number"))


def open_draft(study: Study, number: int | None = None) -> Report:
    """The next report to be signed, which has no row until something is written in it.

    `number` is that of the draft that the user takes it to be.
    """
    last = study.reports.order_by("-number").first()
    draft = last or Report(study=study, number=0)
    if draft.signed_at:
        draft = Report(study=study, number=draft.number + 1)
    if number is None or number == draft.number:
        draft.study = study
        return draft
    if signed := study.reports.filter(number=number).first():
        raise Conflict(
            f"{signed.signed_by} signed this at {moment(signed.signed_at)}; "
            "what is left to say goes in a new addendum"
        )
    raise InputError("this exam has no such draft")


def titles(draft: Report) -> dict[str, str]:
    return ADDENDUM_SECTIONS if draft.number else REPORT_SECTIONS


def revision(draft: Report, section: str) -> str:
    """Names the section's text; empty while it follows the measurements."""
    return digest(draft.edits[section]["text"]) if section in draft.edits else ""


@transaction.atomic
def write(
    study: Study,
    number: int,
    user: User,
    section: str,
    text: str | None,
    based_on: str,
    basis: tuple[int, str],
    checked: bool = False,
) -> Report:
    """Replace the revision `based_on`. With no text, the section follows the measurements again.

    `basis` is the mask version and comparison on the writer's screen. Text keeps its oldest
    basis until it is `checked`, since changing one word proves nothing of the rest.
    """
    study.lock()
    draft = open_draft(study, number)
    if section not in titles(draft):
        raise InputError("the report has no such section")
    old = draft.edits.get(section, {})
    text = None if text is None else plain(text)
    # The same text again is a retry whose first answer was lost.
    if revision(draft, section) != based_on and text != old.get("text"):
        raise Conflict(f"{old.get('by', 'someone')} changed this section meanwhile")
    if text is None:
        draft.edits.pop(section, None)
    else:
        if old and not checked and old["basis"][0] <= basis[0]:
            basis = old["basis"]
        draft.edits[section] = {"text": text, "basis": list(basis), "by": str(user)}
    return _save(draft, user)


@transaction.atomic
def show_image(study: Study, number: int, user: User, name: str, shown: bool) -> Report:
    study.lock()
    draft = open_draft(study, number)
    others = set(draft.left_out) - {name}
    draft.left_out = sorted(others if shown else others | {name})
    return _save(draft, user)


@transaction.atomic
def discard(study: Study, number: int, user: User, based_on: str) -> None:
    study.lock()
    draft = open_draft(study, number)
    if not draft.number:
        raise InputError("only an addendum can be discarded")
    if revision(draft, "addendum") != based_on:
        raise Conflict("someone changed this addendum meanwhile; read it again first")
    if draft.pk:
        draft.delete()
        audit.record(user, "discarded a draft", study, draft.title)


def plain(text: str) -> str:
    text = re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", "", re.sub(r"\r\n?|[\v\f]", "\n", text))
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a section holds at most {MOST_CHARACTERS:,} characters")
    return text


def _save(draft: Report, user: User) -> Report:
    """Autosaving would flood the audit trail, so a spell of typing is one entry a minute."""
    now = timezone.now()
    if draft.edited_by_id != user.id or moment(draft.edited_at) != moment(now):
        audit.record(user, "edited a draft", draft.study, draft.title)
    draft.edited_by, draft.edited_at = user, now
    draft.save()
    return draft
