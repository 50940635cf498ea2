from datetime import date

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given, settings
from hypothesis import strategies as some

from genunet.workstation.patients import names
from genunet.workstation.patients.dates import TypedDate, periods, readings

SPELLINGS = ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%d%b%Y")


@settings(derandomize=True, deadline=None, database=None)
@given(some.dates(date(1900, 1, 1), date(2025, 12, 31)))
def test_a_date_is_read_right_or_queried(day):
    for spelling in SPELLINGS:
        assert TypedDate().clean(f" {day:{spelling}} ".upper()) == day
    for spelling in ("%d.%m.%Y", "%m/%d/%Y", "%d%m%Y"):
        found = readings(f"{day:{spelling}}")
        assert day in found
        assert len(found) == (2 if day.month != day.day <= 12 else 1)


@settings(derandomize=True, deadline=None, database=None)
@given(some.text("0123456789²٣ -./marchö", max_size=30))
def test_any_text_gives_periods_or_none(text):
    assert all(first <= last for first, last in periods(text))


@pytest.mark.parametrize(
    "text", ["03/04/2026", "12/03/56", "2026-02-30", "2199-01-01", "2026", "x"]
)
def test_doubtful_dates_are_refused(text):
    with pytest.raises(ValidationError):
        TypedDate().clean(text)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Synthétic^Søren^^", "SYNTHETIC, SOREN", True),
        ("Van Der Synthetic^A", "vandersynthetic a", True),
        ("Łukasz Synthetic", "Synthetic^Lukasz", True),
        ("Gousei^Rei=合成^例", "合成, 例", True),
        ("Synthetic^Ann", "Synthetic^Anna", False),
        ("Synthetic", "Synthetic^Ann", False),
        ("合成^伟", "合成^薇", False),
        ("कल", "काल", False),
    ],
)
def test_the_same_name(first, second, same):
    assert names.same_name(names.shown_name(first), names.shown_name(second)) is same


def test_placeholders_name_no_one():
    assert all(
        map(names.names_no_one, ["", "ANONYMIZED^^", "Patient 3", "NoName", "0042", "Doe^John"])
    )
    assert not any(map(names.names_no_one, ["Synthetic^Test", "Anonsen", "合成"]))
    assert all(map(names.identifies_no_one, ["", "ANON", "000000", "123456789", "N/A"]))
    assert not any(map(names.identifies_no_one, ["ANON17", "4711", "ABC"]))
