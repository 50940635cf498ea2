"""Dates as people type them. One that can be read in two ways is refused, with both readings."""

import calendar
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from genunet.errors import InputError

# Not the locale's names: the same text must give the same date on every computer.
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
YEARS = range(1880, 2200)
LONGEST_TEXT = 60
_FILLERS = ("st", "nd", "rd", "th", "of", "年", "月", "日", "년", "월", "일")
_DAY_ORDERS, _MONTH_ORDERS = ("ymd", "dmy", "mdy"), ("ym", "my")


def parse_date(text: str) -> date:
    """Such as 2026-03-24, 20260324, 24.3.2026, 3/24/2026, 24 Mar 2026 or March 24th, 2026."""
    found = date_readings(text)
    shown = text.strip()[:LONGEST_TEXT]
    if len(found) > 1:
        both = " or ".join(f"{d.day} {MONTHS[d.month - 1].title()} {d.year}" for d in found)
        raise InputError(f"'{shown}' may mean {both}; write {' or '.join(map(str, found))}")
    if found:
        return found[0]
    if any(_numbers(text, _DAY_ORDERS)):
        raise InputError(f"'{shown}': there is no such day; check the day and the month")
    raise InputError(f"'{shown}' is not a date with a four-digit year; write it as YYYY-MM-DD")


def date_readings(text: str) -> list[date]:
    """Every date that the text may mean, earliest first; none if it is no date."""
    return _dates(text, _DAY_ORDERS)


def date_periods(text: str) -> list[tuple[date, date]]:
    """The first and last day of each day, month or year that the text may mean."""
    months = _dates(text, _MONTH_ORDERS)
    return [
        *((day, day) for day in date_readings(text)),
        *((m, m.replace(day=calendar.monthrange(m.year, m.month)[1])) for m in months),
        *((year, year.replace(month=12, day=31)) for year in _dates(text, ("y",))),
    ]


def _dates(text: str, orders: tuple[str, ...]) -> list[date]:
    found = set()
    for numbers in _numbers(text, orders):
        with suppress(ValueError):
            found.add(date(*numbers))
    return sorted(found)


def _numbers(text: str, orders: tuple[str, ...]) -> Iterator[tuple[int, int, int]]:
    """As year, month and day, whether or not the calendar has them."""
    for parts in _splittings(text):
        for order in orders:
            with suppress(ValueError):
                named = dict(zip(order, parts, strict=True))
                year, day = int(named["y"]), named.get("d", "1")
                if year in YEARS and len(day) <= 2:
                    yield year, _month(named.get("m", "1")), int(day)


def _splittings(text: str) -> list[list[str]]:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    if len(text) > LONGEST_TEXT:
        return []
    text = re.sub(r"(t|\s)\d\d?:\d\d(:\d\d)?$", "", text)  # spreadsheets add a time
    parts = [part for part in re.findall(r"\d+|[^\W\d_]+", text) if part not in _FILLERS]
    if len(parts) == 1 and len(run := parts[0]) == 8:  # as in DICOM, or with the year last
        return [[run[:4], run[4:6], run[6:]], [run[:2], run[2:4], run[4:]]]
    return [parts]


def _month(part: str) -> int:
    if len(part) <= 2:
        return int(part)
    return [name[: len(part)] for name in MONTHS].index(part) + 1
