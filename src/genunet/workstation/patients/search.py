"""Finding patients by any part of their name or ID, or by the date of their birth or an exam."""

from collections.abc import Iterator
from datetime import date

from django.db.models import Count, Max, Q, QuerySet

from genunet.errors import InputError
from genunet.sources.dates import date_periods
from genunet.workstation.models import Patient, Study, key_of_id
from genunet.workstation.patients import names

MAX_QUERY_LENGTH, MAX_WORDS = 200, 12
MOST_WORDS_IN_A_DATE = 3


def find(query: str, page: int, size: int) -> tuple[list[Patient], bool]:
    """One page in the order of names, and whether more follow. A whole ID comes first of all.

    The matches are not counted, since that would take a second pass over every patient.
    """
    start = (page - 1) * size
    keys = list(matching(query).values_list("id", flat=True)[start : start + size + 1])
    own = Patient.objects.filter(id_key=key_of_id(query) or "").values_list("id", flat=True)
    exact = list(own)
    shown = (exact if page == 1 else []) + [key for key in keys[:size] if key not in exact]
    with_exams = Patient.objects.annotate(exams=Count("studies"), last_exam=Max("studies__date"))
    found = with_exams.in_bulk(shown)
    return [found[key] for key in shown if key in found], len(keys) > size


def matching(query: str) -> QuerySet[Patient]:
    typed = query.replace(",", " ").split()
    if len(query) > MAX_QUERY_LENGTH or len(typed) > MAX_WORDS or "\0" in query:
        raise InputError(f"search with up to {MAX_WORDS} words and {MAX_QUERY_LENGTH} letters")
    return Patient.objects.filter(*_conditions(typed)).order_by("search_text", "id")


def containing(text: str) -> Q:
    """Each word, with its accents either dropped or spelled out."""
    spellings = zip(names.words(text), names.words(names.spelled_out(text)), strict=False)
    either = [
        Q(*(Q(search_text__contains=word) for word in set(both)), _connector=Q.OR)
        for both in spellings
    ]
    return Q(*either[:MAX_WORDS])


def _conditions(typed: list[str]) -> Iterator[Q]:
    """What reads as a date may also be a name or an ID, as "May 2019" and "19560312" can."""
    while typed:
        counts = range(MOST_WORDS_IN_A_DATE, 1, -1)
        count = next((n for n in counts if date_periods(" ".join(typed[:n]))), 1)
        text, typed = " ".join(typed[:count]), typed[count:]
        condition = containing(text)
        for first, last in date_periods(text):
            condition |= _dated(first, last)
        yield condition


def _dated(first: date, last: date) -> Q:
    digits = "%Y%m%d" if first == last else "%Y%m" if first.month == last.month else "%Y"
    examined = Study.objects.filter(date__range=(first, last)).values("patient")
    return Q(search_text__contains=f" {first:{digits}}") | Q(id__in=examined)
