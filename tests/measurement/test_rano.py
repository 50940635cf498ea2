"""The rules, on lesions whose sizes are written down, against arithmetic done by hand."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genunet.imaging.volume import Grid
from genunet.measurement.change.comparison import compare_visits
from genunet.measurement.change.survey import Burden, Disease, Focus, Survey
from genunet.measurement.change.visits import IN_PLACE, Registration, Visit
from genunet.results.comparison.records import as_json
from genunet.results.comparison.sentences import sentences

CR, PR, MR = "complete response", "partial response", "minor response"
SD, PD, NE = "stable disease", "progressive disease", "not evaluable"
FIELD = Grid((400, 9, 9), np.eye(4))
START = date(2025, 1, 1)


def burden(lesions, sequence):
    """A lesion is (longest, perpendicular) and perhaps its mL, or None. Each has its own place."""
    foci = []
    for place, lesion in enumerate(lesions):
        if lesion:
            a, b, *ml = lesion
            ml = ml[0] if ml else round((a * b) ** 1.5 / 2000, 6)
            foci.append(
                Focus(
                    ml,
                    a,
                    b,
                    b >= 10,
                    (40 * place, 0, 0),
                    None,
                    np.array([[20 * place, 0, 0]]),
                    9 - place,
                )
            )
    foci.sort(key=lambda f: (not f.measurable, -f.longest_mm * f.perpendicular_mm))
    return Burden(sequence, 1.0, FIELD, foci)


def visit(day, enhancing=None, flair=None, confirmed=True):
    burdens, volumes = {}, dict.fromkeys(["whole_tumor", "tumor_core", "enhancing"])
    for disease, lesions in ((Disease.ENHANCING, enhancing), (Disease.NON_ENHANCING, flair)):
        if lesions is not None:
            burdens[disease] = burden(lesions, disease.sequences[0])
            volumes[disease.region] = sum(focus.volume_ml for focus in burdens[disease].foci)
    return Visit(str(day), START + timedelta(day), (), Survey(volumes, burdens), confirmed)


def series(*lesions):
    return [visit(60 * n, each) for n, each in enumerate(lesions)]


def compare(visits, register=lambda *_: IN_PLACE, **choices):
    return compare_visits(visits, register, **choices)


def categories(visits, **choices):
    return [row.assessment.category for row in compare(visits, **choices).since_baseline[1:]]


def last_text(visits, **choices):
    comparison = compare(visits, **choices)
    return "\n".join(sentences(comparison, comparison.rows[-1]))


A = (20, 20)


@pytest.mark.parametrize(
    ("lesions", "expected"),
    [
        # Exactly at a threshold, and a step short. In floats, 10.4 * 1.25 exceeds 13.
        ([[(12.3, 10.4, 1)], [(13, 12.3, 1)]], [PD]),
        ([[(12.3, 10.4, 1)], [(12.9, 12.3, 1)]], [SD]),
        ([[(*A, 0.165)], [(*A, 0.231)]], [PD]),
        ([[(*A, 0.165)], [(*A, 0.230999)]], [SD]),
        ([[(30.6, 20.2)], [(20.2, 15.3)]], [PR]),
        ([[(30.6, 20.2)], [(20.2, 15.4)]], [SD]),
        ([[A], [(20, 14)]], [SD]),  # enhancing disease has no minor response
        # Progression counts from the nadir, even far below the baseline.
        ([[(40, 40)], [A], [(24, 20)], [(25, 20)]], [PR, PR, PD]),
        # A nadir of zero.
        ([[A], [], [], [(4, 3)], [(10, 10)]], [CR, CR, SD, PD]),
        ([[A], [(4, 4)], [(5, 5)]], [PR, SD]),
        # New and returning lesions.
        ([[(40, 40)], [A, (10, 10)]], [PD]),
        ([[(40, 40)], [A, (30, 9.9)], [A, (30, 10)]], [PR, PD]),
        ([[(60, 60), A], [(60, 60)], [(60, 60), (10, 10)]], [SD, PD]),
        # What is left besides the targets.
        ([[A, (5, 5)], [None, (5, 5)], []], [PR, CR]),
        ([[(60, 60), (6, 6)], [(30, 30), (11, 11)]], [SD]),
        ([[A, (6, 6)], [A, (14, 14)]], [PD]),  # (400 + 196) / (400 + 36)
        # Three targets: 1200 to 600, where all four would go from 1561 to 961.
        ([[A, (19, 19), A, A], [(20, 10), (19, 19), (20, 10), (20, 10)]], [PR]),
        # No measurable disease at the baseline.
        ([[(9, 9)], []], [SD]),
        ([[(9, 9)], [(13, 13)], [(14, 14)]], [SD, PD]),
        ([[], [], [(9, 9)], [(10, 10)]], [SD, SD, PD]),
    ],
)
def test_categories(lesions, expected):
    assert categories(series(*lesions)) == expected


def test_the_arithmetic_can_be_checked_by_hand():
    text = last_text(series([(40, 30, 20), (12, 10, 1)], [(*A, 4)], [(25, 19.9, 5.59)]))
    for part in (
        "Target lesion 9 [A]: 40.0 x 30.0 = 1200 mm² at the baseline; 25.0 x 19.9 = 497.5 mm² now.",
        "Target lesion B: 12.0 x 10.0 = 120 mm² at the baseline; gone now.",
        "Sum of products: 497.5 mm². Against 1320 mm² at the baseline: -62.3%",
        "Against 400 mm² at the nadir of 2025-03-02: +24.3%",
        "Against 4.00 mL at the nadir of 2025-03-02: +39.7%",
        "steroids",
    ):
        assert part in text.replace("\N{MULTIPLICATION SIGN}", "x")


def test_volumes_have_one_decimal_where_that_bears_the_arithmetic_out():
    assert "12.2 mL. Against 18.0 mL" in last_text(series([(*A, 17.951)], [(*A, 12.209)]))
    assert "0.26 mL. Against 0.54 mL" in last_text(series([(*A, 0.54)], [(*A, 0.26)]))


def test_a_percentage_never_shows_a_threshold_that_is_not_reached():
    assert "+39.9%" in last_text(series([(*A, 10)], [(*A, 13.9999)]))


@pytest.mark.parametrize(
    ("now", "verdict"),
    [
        ((*A, 14), f"{PD} ({SD} by sum of products)"),
        ((25, 20, 10), f"{PD} ({SD} by volume)"),
        ((*A, 3.5), f"{SD} ({PR} by volume)"),
        ((20, 10, 3.6), f"{PR} (preliminary; {SD} by volume)"),
    ],
)
def test_measures_that_disagree_are_both_named(now, verdict):
    assert compare(series([(*A, 10)], [now])).rows[-1].assessment.verdict == verdict


def test_a_response_is_preliminary_until_it_has_lasted_four_weeks():
    small = [(10, 10)]
    visits = [visit(0, [A]), visit(50, small), visit(77, small), visit(78, small), visit(200, [])]
    rows = compare(visits).rows[1:]
    assert [row.assessment.sustained for row in rows] == [False, False, True, False]


def test_a_tumor_that_does_not_enhance_is_measured_on_flair():
    sizes = [(40, 40), (40, 30.1), (40, 30), (40, 20)]
    visits = [visit(60 * n, [], [size]) for n, size in enumerate(sizes)]
    assert categories(visits) == [SD, MR, PR]
    assert categories(visits, disease=Disease.ENHANCING) == [SD, SD, SD]
    assert categories([*visits, visit(300, [(10, 10)], [(40, 20)])])[-1] == PD
    assert "not ruled out" in last_text([*visits, visit(300, None, [(40, 20)])])
    before_surgery = visit(-30, [A], [(50, 50)])
    assert categories([before_surgery, *visits], baseline=visits[0]) == [SD, SD, SD]


def test_a_chosen_baseline_shuts_out_what_came_before():
    visits = series([(10, 10)], [(40, 40)], [A])
    assert categories(visits) == [PD, PD]
    visits[0] = replace(visits[0], confirmed=False)
    assert categories(visits, baseline=visits[1]) == [PR]


def test_a_visit_without_the_sequence_is_not_evaluable_and_no_nadir():
    visits = [visit(0, [A]), visit(60, None, [A], confirmed=False), visit(120, [A])]
    assert categories(visits) == [NE, SD]
    assert categories(visits, baseline=visits[1]) == [NE]
    assert as_json(compare(visits))["visits"][1]["enhancing_ml"] is None


def test_a_lesion_beyond_the_scan_has_not_vanished_and_is_not_new():
    whole, short = visit(0, [A, A]), visit(60, [A])
    seen = short.survey.burdens
    seen[Disease.ENHANCING] = replace(seen[Disease.ENHANCING], seen=Grid((20, 9, 9), np.eye(4)))
    assert categories([whole, short, visit(120, [A, A])]) == [NE, SD]
    assert categories([short, visit(120, [A, A])]) == [NE]


@pytest.mark.parametrize("place", range(4))
def test_each_outline_that_a_category_rests_on_must_be_confirmed(place):
    visits = series([A], [A], [A], [A])
    visits[place] = replace(visits[place], confirmed=False)
    assert categories(visits) == [SD if n < place else None for n in (1, 2, 3)]
    text = last_text(visits)
    assert f"confirmed the outline of {visits[place].day}" in text
    assert "stable" not in text


def test_a_visit_that_is_in_doubt_stops_every_category_from_then_on():
    visits = series([A], [A], [A], [A])
    bad = Registration(np.eye(4), 0.05)
    found = compare(visits, lambda _, other: bad if other is visits[2] else IN_PLACE)
    assert [row.assessment.category for row in found.rows[1:]] == [SD, None, None]
    assert (found.rows[2].tracks, found.rows[2].volumes) == (None, {})
    assert categories([*visits, visit(120, [A])]) == [SD, None, None, None]
    assert categories([*visits, Visit("", START + timedelta(90), (), None)]) == [SD, *[None] * 3]


def test_a_poor_fit_is_told_at_every_visit_that_rests_on_it():
    visits, poor = series([A], [A], [A]), Registration(np.eye(4), 0.5)
    text = last_text(visits, register=lambda _, other: poor if other is visits[1] else IN_PLACE)
    assert "2025-03-02 fits the baseline poorly" in text


lesion = st.none() | st.tuples(st.integers(25, 40), st.integers(3, 25))
histories = st.lists(st.lists(lesion, max_size=5), min_size=3, max_size=5)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(histories, st.randoms(use_true_random=False))
def test_neither_the_order_given_nor_a_later_visit_changes_a_finding(lesions, random):
    visits = series(*lesions)
    found = as_json(compare(visits))["visits"]
    assert as_json(compare(random.sample(visits, len(visits))))["visits"] == found
    assert as_json(compare(visits[:-1]))["visits"] == found[:-1]
    assert categories(series(lesions[0], lesions[0])) == [SD]


@pytest.mark.parametrize("enhancing", [[], [(13, 6, 0.15)]])
def test_a_trace_of_enhancement_does_not_hide_a_growing_tumor(enhancing):
    visits = [visit(0, enhancing, [(40, 30)]), visit(90, [], [(60, 45)])]
    assert categories(visits) == [PD]


def test_no_category_rests_on_a_guess_of_the_disease():
    rim = [(25, 6, 1.2)]
    visits = [visit(0, rim, [(40, 30)]), visit(60, rim, [(41, 30)]), visit(120, rim, [(60, 45)])]
    assert categories(visits) == [SD, None]
    assert "Choose enhancing or non-enhancing" in last_text(visits)
    assert categories(visits, disease=Disease.ENHANCING) == [SD, SD]
    assert categories(visits, disease=Disease.NON_ENHANCING) == [SD, PD]
    assert categories([visits[0], visit(60, [(32, 20)], [(60, 45)])]) == [PD]
