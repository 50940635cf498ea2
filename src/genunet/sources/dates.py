"""Dates as people type them. One that can be read in two ways is refused, with both readings."""

import re
import unicodedata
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


def parse_date(text: str) -> date:
    """Such as 2026-03-24, 20260324, 24.3.2026, 3/24/2026, 24 Mar 2026 or March 24th, 2026."""
    found = date_readings(text)
    shown = text.strip()[:LONGEST_TEXT]
    if not found:
        raise InputError(f"'{shown}' is not a date with a four-digit year; write it as YYYY-MM-DD")
    if len(found) > 1:
        raise InputError(f"'{shown}' may mean {found[0]} or {found[1]}; write it as YYYY-MM-DD")
    return found[0]


def date_readings(text: str) -> list[date]:
    """Every date that the text may mean, earliest first; none if it is no date."""
    text = unicodedata.normalize("NFKC", text).strip().lower()
    if len(text) > LONGEST_TEXT:
        return []
    readings = set()
    for year, month, day in _orders(_parts(text)):
        with suppress(ValueError, OverflowError):
            if int(year) in YEARS:
                readings.add(date(int(year), _month(month), int(day)))
    return sorted(readings)


def _parts(text: str) -> list[str]:
    text = re.sub(r"(t|\s)\d\d?:\d\d(:\d\d)?$", "", text)  # spreadsheets add a time
    if re.fullmatch(r"\d{8}", text):  # as in DICOM
        return [text[:4], text[4:6], text[6:]]
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|[年月日]", " ", text))


def _orders(parts: list[str]) -> list[tuple[str, str, str]]:
    """As year, month and day."""
    if len(parts) != 3:
        return []
    first, second, third = parts
    return [(first, second, third), (third, second, first), (third, first, second)]


def _month(part: str) -> int:
    named = (n for n, name in enumerate(MONTHS, 1) if len(part) >= 3 and name.startswith(part))
    return next(named, 0) or int(part)
