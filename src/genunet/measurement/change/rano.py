"""The imaging rules of RANO 2.0, applied to the last visit of some tracks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from genunet.measurement.change.amounts import Course, exact
from genunet.measurement.change.survey import Disease, Focus
from genunet.measurement.change.tracks import Track
from genunet.measurement.change.visits import Visit

MOST_TARGETS = 3
LEAST_GROWTH_MM = 5  # of both diameters, for a lesion that was too small to measure


class Category(StrEnum):
    """From the best to the worst."""

    COMPLETE = "complete response"
    PARTIAL = "partial response"
    MINOR = "minor response"
    STABLE = "stable disease"
    PROGRESSIVE = "progressive disease"
    NOT_EVALUABLE = "not evaluable"

    @property
    def rank(self) -> int:
        return list(Category).index(self)

    @property
    def is_response(self) -> bool:
        return self.rank < Category.STABLE.rank


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    size_of: Callable[[Focus], Fraction]
    progression: int  # these three in percent
    partial: int
    minor: int

    def total(self, tracks: Iterable[Track], visit: Visit) -> Fraction:
        return sum((self.size_of(f) for track in tracks for f in track.foci[visit]), Fraction())

    def course(self, tracks: list[Track]) -> Course:
        return Course.of({visit: self.total(tracks, visit) for visit in tracks[0].foci})


def _product(focus: Focus) -> Fraction:
    return exact(focus.longest_mm) * exact(focus.perpendicular_mm)


PRODUCTS = Measure("sum of products", "mm²", _product, 25, -50, -25)
VOLUME = Measure("volume", "mL", lambda focus: exact(focus.volume_ml), 40, -65, -40)
MEASURES = (PRODUCTS, VOLUME)


@dataclass(frozen=True, eq=False)
class Reading:
    """What the lesions of one visit amount to."""

    disease: Disease
    baseline: Visit
    visit: Visit
    tracks: list[Track]  # where the disease is non-enhancing, those of any enhancement too

    @cached_property
    def targets(self) -> list[Track]:
        """The largest measurable lesions of the baseline, which numbers them first."""
        return [
            track
            for track in self.tracks
            if track.disease is self.disease
            and track.numbers[0] <= MOST_TARGETS
            and _is_measurable(track, self.baseline)
        ]

    @cached_property
    def appeared(self) -> list[Track]:
        """Here now, but absent at the baseline or at a visit since."""
        return [t for t in self.tracks if t.foci.get(self.visit) and not all(t.foci.values())]

    @cached_property
    def new_measurable(self) -> list[Track]:
        return [track for track in self.appeared if _is_measurable(track, self.visit)]

    @cached_property
    def grown(self) -> list[Track]:
        """The lesions other than targets that have clearly progressed."""
        lasting = (t for t in self.tracks if all(t.foci.values()) and t not in self.targets)
        return [track for track in lasting if _has_grown(track, self.visit)]

    @cached_property
    def summed(self) -> list[Track]:
        return self.targets + [track for track in self.grown if track.disease is self.disease]

    @cached_property
    def courses(self) -> dict[Measure, Course]:
        return {measure: measure.course(self.summed) for measure in MEASURES if self.summed}

    @property
    def grown_enhancement(self) -> list[Track]:
        """In a tumor that is measured as non-enhancing."""
        return [track for track in self.grown if track.disease is not self.disease]

    @property
    def anything_left(self) -> bool:
        return any(track.foci.get(self.visit) for track in self.tracks)

    def has_risen(self, measure: Measure) -> bool:
        return bool(self.summed) and self.courses[measure].from_nadir.reaches(measure.progression)

    @property
    def sum_is_measurable(self) -> bool:
        return any(_is_measurable(track, self.visit) for track in self.summed)

    def category_by(self, measure: Measure) -> Category:
        if self.new_measurable or self.grown_enhancement:
            return Category.PROGRESSIVE
        if self.has_risen(measure):  # among specks, one voxel more would be progression
            return Category.PROGRESSIVE if self.sum_is_measurable else Category.STABLE
        if self.grown or not self.targets:
            return Category.STABLE
        if not self.anything_left:
            return Category.COMPLETE
        change = self.courses[measure].from_baseline
        if change.reaches(measure.partial):
            return Category.PARTIAL
        if self.disease is Disease.NON_ENHANCING and change.reaches(measure.minor):
            return Category.MINOR
        return Category.STABLE

    @property
    def category(self) -> Category:
        """The products decide. But they miss growth across the slices, which the volume shows."""
        by_volume = self.category_by(VOLUME)
        return by_volume if by_volume is Category.PROGRESSIVE else self.category_by(PRODUCTS)


def _is_measurable(track: Track, visit: Visit) -> bool:
    return any(focus.measurable for focus in track.foci.get(visit, ()))


def _has_grown(track: Track, visit: Visit) -> bool:
    if not (now := track.largest(visit)) or not now.measurable:
        return False
    for measure in MEASURES:
        rise = measure.course([track]).from_nadir
        least = track.largest(rise.since)
        if least and rise.reaches(measure.progression) and _can_tell(least, now):
            return True
    return False


def _can_tell(least: Focus, now: Focus) -> bool:
    longer = exact(now.longest_mm) - exact(least.longest_mm)
    wider = exact(now.perpendicular_mm) - exact(least.perpendicular_mm)
    return least.measurable or min(longer, wider) >= LEAST_GROWTH_MM
