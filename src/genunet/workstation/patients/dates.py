"""Dates as people type them. One that can be read in two ways is never guessed at."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import date, timedelta

from django import forms

YEARS = range(1880, 2200)
_MONTHS = [name.lower() for name in calendar.month_name]
_FILLERS = ("st", "nd", "rd", "th", "of", "年", "月", "日", "년", "월", "일")
_DAY_ORDERS, _MONTH_ORDERS = ("ymd", "dmy", "mdy"), ("ym", "my")


def readings(text: str) -> list[date]:
    """Every day that the text could mean."""
    tokens = _tokens(text)
    spellings = [tokens]
    if len(tokens) == 1 and len(digits := tokens[0]) == 8:
        spellings = [[digits[:4], digits[4:6], digits[6:]], [digits[:2], digits[2:4], digits[4:]]]
    return sorted({day for tokens in spellings for day in _days(tokens, _DAY_ORDERS)})


def periods(text: str) -> list[tuple[date, date]]:
    """The first and last day of each day, month or year that the text could mean."""
    tokens = _tokens(text)
    months = _days(tokens, _MONTH_ORDERS)
    return [
        *((day, day) for day in readings(text)),
        *((m, m.replace(day=calendar.monthrange(m.year, m.month)[1])) for m in months),
        *((year, year.replace(month=12, day=31)) for year in _days(tokens, ("y",))),
    ]


class TypedDate(forms.Field):
    widget = forms.TextInput({"placeholder": "YYYY-MM-DD", "autocomplete": "off"})

    def to_python(self, value: str | None) -> date | None:
        if not (value := (value or "").strip()):
            return None
        found = readings(value[:100])
        if not found:
            raise forms.ValidationError("Write a date with its whole year, such as 2026-03-24.")
        if len(found) > 1:
            both = " or ".join(f"{day.day} {day:%B %Y}" for day in found)
            raise forms.ValidationError(f"Is that {both}? Write {' or '.join(map(str, found))}.")
        if found[0] > date.today() + timedelta(days=1):  # it is tomorrow somewhere
            raise forms.ValidationError("That day has not come yet.")
        return found[0]


def _tokens(text: str) -> list[str]:
    found = re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFKC", text).lower())
    return [token for token in found if token not in _FILLERS]


def _days(tokens: list[str], orders: tuple[str, ...]) -> list[date]:
    days = []
    for order in orders:
        with suppress(ValueError):
            parts = dict(zip(order, tokens, strict=True))
            month, day = parts.get("m", "1"), parts.get("d", "1")
            if int(parts["y"]) in YEARS and len(day) <= 2:
                days.append(date(int(parts["y"]), _month(month), int(day)))
    return days


def _month(token: str) -> int:
    if len(token) <= 2:
        return int(token)
    return next((number for number, name in enumerate(_MONTHS) if name.startswith(token)), 0)
