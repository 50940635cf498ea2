"""What is suggested for one visit, or why nothing is."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from genunet.measurement.change.arithmetic import arithmetic, lesion_cautions
from genunet.measurement.change.rano import MEASURES, Category, Reading
from genunet.measurement.change.survey import Disease
from genunet.measurement.change.visits import Visit

SUSTAINED = timedelta(weeks=4)


@dataclass(frozen=True, eq=False)
class Assessment:
    category: Category | None = None
    reasons: list[str] = field(default_factory=list)  # why there is none, or it is not evaluable
    arithmetic: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    reading: Reading | None = None  # only behind a category
    sustained: bool = False  # a response that has lasted four weeks
    unconfirmed: list[Visit] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """The category, never without what qualifies it."""
        if not (self.category and self.reading):
            return self.category or ""
        notes = []
        if self.category.is_response:
            notes.append("sustained" if self.sustained else "preliminary")
        for measure in MEASURES:
            if (other := self.reading.category_by(measure)) is not self.category:
                notes.append(f"{other} by {measure.name}")
        return f"{self.category} ({'; '.join(notes)})" if notes else self.category


def assess(reading: Reading, earlier: list[Assessment], cautions: list[str]) -> Assessment:
    """`earlier` are those of the visits since the baseline."""
    category, day = reading.category, reading.visit.day
    past = [assessment.reading for assessment in earlier if assessment.reading]
    lines, since = list(arithmetic(reading)), _held_since(reading, past)
    sustained = category.is_response and day - since >= SUSTAINED
    if sustained:
        lines.append(f"The response has lasted {(day - since).days} days, since {since}.")
    elif category.is_response:
        lines.append(
            f"A response must last four weeks: confirm it on or after {since + SUSTAINED}."
        )
    cautions = [*lesion_cautions(reading), *_scan_cautions(reading), *cautions]
    if progressed := [r.visit.day for r in past if r.category is Category.PROGRESSIVE]:
        cautions.append(
            f"Progression was already suggested on {progressed[0]}. If the treatment has changed "
            "since, choose a new baseline."
        )
    return Assessment(category, [], lines, cautions, reading, sustained)


def _held_since(reading: Reading, past: list[Reading]) -> date:
    since = reading.visit.day
    for earlier in reversed(past):
        if earlier.category.rank > reading.category.rank:
            break
        since = earlier.visit.day
    return since


def _scan_cautions(reading: Reading) -> Iterator[str]:
    ends = reading.baseline, reading.visit
    before, now = (visit.burden(reading.disease) for visit in ends)
    assert before and now
    if before.sequence is not now.sequence:
        yield (
            f"The baseline was measured on {before.sequence.display} and this visit on "
            f"{now.sequence.display}, which show different extents."
        )
    thin, thick = sorted([before.slice_mm, now.slice_mm])
    if thick >= 2 * thin:
        yield (
            f"Slices lie {before.slice_mm:.1f} mm apart at the baseline and {now.slice_mm:.1f} mm "
            "now, which can change a small lesion's size."
        )
    if not all(visit.burden(Disease.ENHANCING) for visit in ends):
        yield "Without a T1ce both at the baseline and now, new enhancement is not ruled out."
