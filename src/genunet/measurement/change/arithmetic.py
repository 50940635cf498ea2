"""A reading's steps as lines that a clinician can check by hand, and what is left to weigh."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from genunet.measurement.change.amounts import Change, decimal
from genunet.measurement.change.rano import (
    LEAST_GROWTH_MM,
    MEASURES,
    PRODUCTS,
    VOLUME,
    Category,
    Measure,
    Reading,
)
from genunet.measurement.change.survey import Disease, Focus, least_measurable_mm
from genunet.measurement.change.tracks import Event, Track
from genunet.measurement.change.visits import Visit

MOST_LISTED = 6
ROUNDING_SHARE = 0.01
TIMES = "\N{MULTIPLICATION SIGN}"
LEFT_TO_A_CLINICIAN = (
    "This is the imaging category alone. A clinician must weigh steroids, the clinical state and "
    "the weeks since radiotherapy (in the first 12, growth may be pseudoprogression), and check "
    "that no diameter spans a cavity or cyst."
)


def arithmetic(reading: Reading) -> Iterator[str]:
    yield _what_is_measured(reading)
    if not reading.targets:
        yield "No disease was measurable at the baseline, so the best response is stable disease."
    for track in reading.summed:
        role = "Target lesion" if track in reading.targets else "Grown non-target lesion"
        before, now = (_products(track.foci[v]) for v in (reading.baseline, reading.visit))
        yield f"{role} {track.label(reading.visit)}: {before} at the baseline; {now} now."
    for measure in reading.courses:
        yield _sums(reading, measure)
    for track in reading.new_measurable:
        how = "has returned and is" if track.foci[reading.baseline] else "is new and"
        size = _products(track.foci[reading.visit])
        yield f"{_named(track, reading.visit)} {how} measurable, which is progression: {size}."
    for track in reading.grown_enhancement:
        size = _products(track.foci[reading.visit])
        yield f"{_named(track, reading.visit)} has grown to {size}, which is progression."
    yield from _decision(reading)


def diameters(focus: Focus) -> str:
    return f"{focus.longest_mm:.1f} {TIMES} {focus.perpendicular_mm:.1f}"


def listed(names: Iterable[object]) -> str:
    *most, last = map(str, names)
    if len(most) > MOST_LISTED:
        most, last = most[:MOST_LISTED], f"{len(most) - MOST_LISTED + 1} more"
    return f"{', '.join(most)} and {last}" if most else last


def _named(track: Track, visit: Visit) -> str:
    kind = "Enhancing lesion" if track.disease is Disease.ENHANCING else "Lesion"
    return f"{kind} {track.label(visit)}"


def _what_is_measured(reading: Reading) -> str:
    before, now = (visit.burden(reading.disease) for visit in (reading.baseline, reading.visit))
    assert before and now
    least, at_first = (least_measurable_mm(burden.slice_mm) for burden in (now, before))
    size = f"{least:g} {TIMES} {least:g} mm"
    if least != least_measurable_mm(0):
        size += f", twice the slice spacing of {decimal(now.slice_mm)} mm"
    if least != at_first:
        size += f" ({at_first:g} mm at the baseline)"
    return (
        f"{reading.disease.capitalize()} disease on {now.sequence.display}, against the baseline "
        f"of {reading.baseline.day}. Measurable means at least {size}."
    )


def _products(foci: tuple[Focus, ...]) -> str:
    if not foci:
        return "gone"
    terms = [diameters(focus) for focus in foci[:MOST_LISTED]]
    if smaller := foci[MOST_LISTED:]:
        terms.append(decimal(sum(map(PRODUCTS.size_of, smaller), Fraction())))
    return f"{' + '.join(terms)} = {decimal(sum(map(PRODUCTS.size_of, foci), Fraction()))} mm²"


def _sums(reading: Reading, measure: Measure) -> str:
    fall, rise = reading.courses[measure].from_baseline, reading.courses[measure].from_nadir
    places = next((n for n in (1, 2) if _bears_out(fall, n) and _bears_out(rise, n)), 3)

    def amount(value: Fraction) -> str:
        number = decimal(value) if measure is PRODUCTS else f"{float(value):.{places}f}"
        return f"{number} {measure.unit}"

    limits = f"partial response needs {measure.partial}%"
    if reading.disease is Disease.NON_ENHANCING:
        limits += f", minor {measure.minor}%"
    return (
        f"{'Sum of products' if measure is PRODUCTS else 'Volume of these lesions'}: "
        f"{amount(fall.after)}. Against {amount(fall.before)} at the baseline: {fall} ({limits}). "
        f"Against {amount(rise.before)} at the nadir of {rise.since.day}: {rise} "
        f"(progression needs +{measure.progression}%)."
    )


def _bears_out(change: Change, places: int) -> bool:
    """Whether volumes of so few decimals give about the same change, and the same thresholds."""
    before, after = (Fraction(f"{float(ml):.{places}f}") for ml in (change.before, change.after))
    printed = Change(change.since, before, after)
    if printed.percent is None or change.percent is None:
        return printed.percent == change.percent
    limits = VOLUME.progression, VOLUME.partial, VOLUME.minor
    is_near = abs(printed.percent - change.percent) <= ROUNDING_SHARE * (100 + abs(change.percent))
    return is_near and all(printed.reaches(limit) == change.reaches(limit) for limit in limits)


def _decision(reading: Reading) -> Iterator[str]:
    if reading.new_measurable or reading.grown_enhancement:
        return
    by_products, by_volume = map(reading.category_by, MEASURES)
    if any(map(reading.has_risen, MEASURES)) and not reading.sum_is_measurable:
        yield "What has regrown is not measurable: that is neither progression nor a response."
    if reading.grown and reading.category is Category.STABLE:
        yield "A lesion other than the targets has grown, which rules out a response."
    if reading.category is Category.COMPLETE:
        yield "No lesion is left, measurable or not."
    elif not reading.summed:
        yield (
            "No lesion is new and measurable, and none has become measurable by growing "
            f"{LEAST_GROWTH_MM} mm in both diameters."
        )
    elif by_products is by_volume:
        yield f"The sum of products decides: {by_products}. The volume agrees."
    elif reading.category is by_products:
        yield f"The sum of products decides: {by_products}. The volume would give {by_volume}."
    else:
        yield f"The volume decides, since it shows progression. The products give {by_products}."
    if (
        reading.targets
        and reading.anything_left
        and not VOLUME.total(reading.summed, reading.visit)
    ):
        yield "The targets are gone but other lesions remain, so the response is not complete."


def lesion_cautions(reading: Reading) -> Iterator[str]:
    visit = reading.visit
    if small := [t.label(visit) for t in reading.appeared if t not in reading.new_measurable]:
        yield (
            f"New or returned, but too small to measure: lesion {listed(small)}. That is not "
            "progression; if it is tumor, it speaks against a response."
        )
    gone = [t.label(visit) for t in reading.tracks if t.events.get(visit) is Event.VANISHED]
    if gone and any(t.events.get(visit) is Event.NEW for t in reading.new_measurable):
        yield (
            f"Lesion {listed(gone)} vanished as another appeared. Check that they are not one "
            "lesion that the brain's shift has carried away."
        )
    for track in reading.targets:
        if len(track.numbers) > 1:
            yield f"Lesion {track.label(visit)} is several that have met, summed at every visit."
