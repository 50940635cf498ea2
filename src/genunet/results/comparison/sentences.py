"""One visit against those before it, in plain sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from genunet.imaging.labels import Region
from genunet.measurement.change.arithmetic import LEFT_TO_A_CLINICIAN, diameters, listed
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
    return "<0.1 mL" if 0 < ml < 0.05 else f"{ml:.1f} mL"


@dataclass(frozen=True)
class Account:
    """In the order of their weight."""

    headline: str
    events: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    volumes: list[str] = field(default_factory=list)
    arithmetic: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    category: str = ""

    def lines(self) -> list[str]:
        parts = [self.headline], self.events, self.doubts, self.volumes, self.arithmetic
        return [line for part in (*parts, self.cautions) for line in part if line]


def account(comparison: Comparison, row: Row) -> Account:
    earlier = comparison.rows[: comparison.rows.index(row)]
    if not (assessment := row.assessment):
        previous = next((other for other in reversed(earlier) if other.placed), None)
        compared = list(_against(row, previous)) if previous and row.placed else []
        return Account("", doubts=mismatches([*earlier, row]), volumes=compared)
    suggested = f"Suggested RANO 2.0 imaging category: {assessment.verdict}."
    return Account(
        suggested if assessment.category else "No RANO category is suggested.",
        list(lesion_events(row)),
        [*assessment.reasons, *poor_fits(other for other in (*earlier, row) if other.assessment)],
        list(_volumes(row)),
        assessment.arithmetic,
        [*assessment.cautions, *([LEFT_TO_A_CLINICIAN] if assessment.reading else [])],
        str(assessment.verdict),
    )


def sentences(comparison: Comparison, row: Row) -> list[str]:
    return account(comparison, row).lines()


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
        yield f"{REGION_NAMES[region]}, all lesions: {now}, {listed(changes)}."


def lesion_events(row: Row) -> Iterator[str]:
    events = {track: track.events.get(row.visit) for track in row.tracks or ()}
    if new := [track for track, event in events.items() if event is Event.NEW]:
        foci = ((track.label(row.visit), track.largest(row.visit)) for track in new)
        described = (
            f"{name} ({', '.join(filter(None, [focus.side, f'{diameters(focus)} mm']))})"
            for name, focus in foci
            if focus
        )
        yield f"New in the outline: lesion {listed(described)}."
    for kind, words in EVENT_WORDS.items():
        if names := [t.label(row.visit) for t, event in events.items() if event is kind]:
            yield f"{words}: lesion {listed(names)}."


def standing(comparison: Comparison, row: Row) -> str:
    """A few words on a visit: its category, or why it has none."""
    if row is comparison.baseline:
        return "baseline"
    if row.failed:
        return "does not register"
    return (row.assessment.verdict or "no category") if row.assessment else "before the baseline"
