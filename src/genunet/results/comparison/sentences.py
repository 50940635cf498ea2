"""One visit against those before it, in plain sentences."""

from collections.abc import Iterator

from genunet.imaging.labels import Region
from genunet.measurement.change.arithmetic import LEFT_TO_A_CLINICIAN, diameters, listed
from genunet.measurement.change.assessment import Assessment
from genunet.measurement.change.comparison import Comparison, Row, mismatches, poor_fits
from genunet.measurement.change.tracks import Event
from genunet.results.preview import REGION_NAMES

EVENT_WORDS = {
    Event.RETURNED: "Returned",
    Event.VANISHED: "No longer seen",
    Event.SPLIT: "Now in more pieces",
    Event.MERGED: "Now in fewer pieces",
}


def volume_text(ml: float | None) -> str:
    if ml is None:
        return "not assessable"
    return "<0.01 mL" if 0 < ml < 0.005 else f"{ml:.2f} mL"


def sentences(comparison: Comparison, row: Row) -> list[str]:
    earlier = comparison.rows[: comparison.rows.index(row)]
    if row.assessment:
        doubts = poor_fits(other for other in (*earlier, row) if other.assessment)
        return [*doubts, *_volumes(row), *lesion_events(row), *suggestion(row.assessment)]
    previous = next((other for other in reversed(earlier) if other.placed), None)
    compared = _against(row, previous) if previous and row.placed else ()
    return [*compared, *mismatches([*earlier, row])]


def _against(row: Row, previous: Row) -> Iterator[str]:
    for region, name in REGION_NAMES.items():
        now, before = (volume_text(r.visit.volume_ml(region)) for r in (row, previous))
        yield f"{name}: {now}; on {previous.visit.day}, {before}."


def _volumes(row: Row) -> Iterator[str]:
    for region in (region for region in Region if region in row.volumes):
        course = row.volumes[region]
        parts = [(course.from_baseline, "baseline")]
        if course.from_nadir.since is not course.from_baseline.since:
            parts.append((course.from_nadir, "nadir"))
        changes = (
            f"{change} against the {name} of {change.since.day} "
            f"({volume_text(float(change.before))})"
            for change, name in parts
        )
        now = volume_text(row.visit.volume_ml(region))
        yield f"{REGION_NAMES[region]}: {now}, {listed(changes)}."


def lesion_events(row: Row) -> Iterator[str]:
    events = {track: track.events.get(row.visit) for track in row.tracks or ()}
    if new := [track for track, event in events.items() if event is Event.NEW]:
        foci = ((track.name, track.largest(row.visit)) for track in new)
        described = (
            f"{name} ({', '.join(filter(None, [focus.side, f'{diameters(focus)} mm']))})"
            for name, focus in foci
            if focus
        )
        yield f"New in the outline: lesion {listed(described)}."
    for kind, words in EVENT_WORDS.items():
        if names := [track.name for track, event in events.items() if event is kind]:
            yield f"{words}: lesion {listed(names)}."


def suggestion(assessment: Assessment) -> list[str]:
    if not assessment.category:
        return ["No RANO category is suggested.", *assessment.reasons]
    return [
        f"Suggested RANO 2.0 imaging category: {assessment.verdict}.",
        *assessment.reasons,
        *assessment.arithmetic,
        *assessment.cautions,
        *([LEFT_TO_A_CLINICIAN] if assessment.reading else []),
    ]


def standing(comparison: Comparison, row: Row) -> str:
    """A few words on a visit: its category, or why it has none."""
    if row is comparison.baseline:
        return "baseline"
    if row.failed:
        return "does not register"
    return (row.assessment.verdict or "no category") if row.assessment else "before the baseline"
