from datetime import date

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given, settings
from hypothesis import strategies as some

from genunet.sources.dates import date_periods, date_readings
from genunet.workstation.models import key_of_id
from genunet.workstation.patients import names
from genunet.workstation.patients.forms import Details, TypedDate

SPELLINGS = ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%d%b%Y")


@settings(derandomize=True, deadline=None, database=None)
@given(some.dates(date(1900, 1, 1), date(2025, 12, 31)))
def test_a_date_is_read_right_or_queried(day):
    for spelling in SPELLINGS:
        assert TypedDate().clean(f" {day:{spelling}} ".upper()) == day
    for spelling in ("%d.%m.%Y", "%m/%d/%Y", "%d%m%Y"):
        found = date_readings(f"{day:{spelling}}")
        assert day in found
        assert len(found) == (2 if day.month != day.day <= 12 else 1)


@settings(derandomize=True, deadline=None, database=None)
@given(some.text("0123456789²٣ -./marchö", max_size=30))
def test_any_text_gives_periods_or_none(text):
    assert all(first <= last for first, last in date_periods(text))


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


@pytest.mark.parametrize("unseen", "\u200b\u200d\u200e\u2068\u2069\u202a\xad\ufeff\ufe0f\u3164\x7f")
def test_what_cannot_be_seen_is_not_stored(unseen):
    typed = {"name": "Synthetic, Test", "hospital_id": "SYN-1", "birth_date": "1970-01-02"}
    form = Details({field: unseen.join(["", *text, ""]) for field, text in typed.items()})
    assert (
        form.is_valid()
        and typed.items() <= {k: str(v) for k, v in form.cleaned_data.items()}.items()
    )
    assert key_of_id(f"SYN{unseen}-1") == key_of_id("SYN-1") and not key_of_id(unseen)
    assert not Details({"name": unseen * 2}).is_valid()


def test_ids_that_look_alike_are_one():
    alike = [f"AB{dash}12" for dash in "-\u2010\u2011\u2013\u2014\u2212\uff0d\u30fc"]
    alike += ["\uff21\uff22-\uff11\uff12", "AB-\u0661\u0662", "\u0410\u0412-12", "ab\xa0- 12"]
    assert len(set(map(key_of_id, alike))) == 1
    assert len(set(map(key_of_id, ["AB-12", "AB12", "AB-1-2", "AB-012", "ÄB-12"]))) == 5


@pytest.mark.parametrize("name", ["\u0645\u06cc\u200c\u0631", "\u0d28\u0d4d\u200d", "葛\U000e0100"])
def test_a_name_keeps_what_shapes_its_letters(name):
    assert names.shown_name(f"\u202b{name}\u202c") == name
