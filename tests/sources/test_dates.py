from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genunet.errors import InputError
from genunet.sources.dates import date_readings, parse_date

CLEAR = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y년 %m월 %d일",
    "%Y/%m/%d 00:00",
    " %d %b %Y",
    "%B %d, %Y",
    "%d-%b-%Y",
    "%Y年%m月%d日",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)))
def test_a_date_is_read_rightly_or_queried(day):
    for form in CLEAR:
        assert parse_date(day.strftime(form)) == parse_date(day.strftime(form).upper()) == day
    for form in ("%d.%m.%Y", "%m/%d/%Y"):
        readings = date_readings(day.strftime(form))
        assert day in readings
        assert len(readings) == 1 + (day.day <= 12 and day.day != day.month)


def test_an_ambiguous_date_is_refused_with_both_readings():
    with pytest.raises(InputError, match="2026-03-04 or 2026-04-03"):
        parse_date("3/4/2026")


@pytest.mark.parametrize("text", ["", "3/4/26", "2026-03", "1 ju 2026", "9" * 30 + "-1-2026"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        parse_date(text)


@pytest.mark.parametrize(
    "text", ["31.2.1950", "2026-02-30", "20260230", "31 April 2026", "13/13/2026"]
)
def test_a_day_that_no_calendar_has_is_told_as_such(text):
    with pytest.raises(InputError, match="no such day"):
        parse_date(text)
