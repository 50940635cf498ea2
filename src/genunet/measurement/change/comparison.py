"""One patient's visits, compared with their baseline in the order of their dates."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from genunet.imaging.labels import Region
from genunet.measurement.change.amounts import Course, exact
from genunet.measurement.change.arithmetic import listed
from genunet.measurement.change.assessment import Assessment, assess
from genunet.measurement.change.rano import VOLUME, Category, Reading
from genunet.measurement.change.survey import Disease
from genunet.measurement.change.tracks import Track, Tracker, covers, places_mm
from genunet.measurement.change.visits import IN_PLACE, Registration, Visit

TRACE_ML = 0.5  # less enhancement than this may be vessels, and does not tell the kind of disease

ASSUMED_BASELINE = (
    "No baseline was chosen, so it is the first visit. Normally it is the first after radiotherapy."
)
ASSUMED_DISEASE = {
    Disease.ENHANCING: (
        "Nothing measurable enhances at the baseline. If this tumor is a non-enhancing one, choose "
        "non-enhancing disease."
    ),
    Disease.NON_ENHANCING: (
        f"Under {TRACE_ML} mL enhances at the baseline, so the tumor is taken as non-enhancing. "
        "If it enhanced before surgery, choose enhancing disease."
    ),
}
KIND_DECIDES = (
    "Nothing measurable enhances at the baseline and the whole tumor has grown, so the category "
    "depends on the kind of disease. Choose enhancing or non-enhancing."
)


@dataclass(eq=False)
class Row:
    visit: Visit
    registration: Registration | None  # None if it or the baseline has no outline
    # The rest only after the baseline:
    volumes: dict[Region, Course] = field(default_factory=dict)  # of all lesions together
    tracks: list[Track] | None = None  # as they stood then, if its lesions are matched
    assessment: Assessment | None = None

    @property
    def failed(self) -> bool:
        return bool(self.registration and self.registration.failed)

    @property
    def placed(self) -> Registration | None:
        """Its registration, if that can be used."""
        return None if self.failed else self.registration


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: list[Row]
    baseline: Row
    disease: Disease

    @property
    def since_baseline(self) -> list[Row]:
        return self.rows[self.rows.index(self.baseline) :]

    @property
    def tracks(self) -> list[Track]:
        return next((row.tracks for row in reversed(self.rows) if row.tracks), [])


def compare_visits(
    visits: Iterable[Visit],
    register: Callable[[Visit, Visit], Registration],
    baseline: Visit | None = None,
    disease: Disease | None = None,
) -> Comparison:
    """`register` lays its second visit on its first. By default the earliest is the baseline."""
    visits = sorted(visits, key=lambda visit: visit.day)
    first = baseline or visits[0]
    start = visits.index(first)
    rows = [Row(visit, None) for visit in visits]
    for row in (row for row in rows if first.survey and row.visit.survey):
        row.registration = IN_PLACE if row.visit is first else register(first, row.visit)
    is_open = not disease and _may_be_non_enhancing(visits[: start + 1])
    faint = is_open and (first.volume_ml(Region.ENHANCING) or 0) < TRACE_ML
    likely = Disease.NON_ENHANCING if faint else Disease.ENHANCING
    comparison = Comparison(rows, rows[start], disease or likely)
    assumed = [] if baseline else [ASSUMED_BASELINE]
    if not disease and not _is_measurable(first, Disease.ENHANCING):
        assumed.append(ASSUMED_DISEASE[comparison.disease])
    _Series(comparison, assumed, is_open).follow()
    return comparison


def _may_be_non_enhancing(until_baseline: list[Visit]) -> bool:
    """Only where a T1ce shows so, and the tumor did not enhance before."""
    baseline = until_baseline[-1]
    return (
        baseline.burden(Disease.ENHANCING) is not None
        and _is_measurable(baseline, Disease.NON_ENHANCING)
        and not any(_is_measurable(visit, Disease.ENHANCING) for visit in until_baseline)
    )


def _is_measurable(visit: Visit, disease: Disease) -> bool:
    burden = visit.burden(disease)
    return bool(burden and any(focus.measurable for focus in burden.foci))


class _Series:
    """Fills in the rows from the baseline on, each from those before it alone."""

    def __init__(self, comparison: Comparison, assumed: list[str], kind_is_open: bool) -> None:
        self.comparison, self.assumed, self.kind_is_open = comparison, assumed, kind_is_open
        self.disease, self.baseline = comparison.disease, comparison.baseline.visit
        self.trackers = [Tracker(self.disease)]
        if self.disease is Disease.NON_ENHANCING and self.baseline.burden(Disease.ENHANCING):
            self.trackers.append(Tracker(Disease.ENHANCING, prefix="e"))
        self.tracks: dict[Disease, list[Track]] = {}
        self.counted: list[Row] = []  # those that a category rests on
        self.cut_short: set[Row] = set()

    def follow(self) -> None:
        rows = self.comparison.since_baseline
        for place, row in enumerate(rows, 1):
            lack = self._lack(row)
            if row.placed and not lack:
                self._track(row, row.placed)
            if place > 1:
                row.volumes = self._volumes(rows[:place]) if row.placed else {}
                row.assessment = self._assess(rows[:place], lack)

    def _lack(self, row: Row) -> str | None:
        """Why the scans cannot show how the disease has changed."""
        needed = " or ".join(sequence.display for sequence in self.disease.sequences)
        before, now = (visit.burden(self.disease) for visit in (self.baseline, row.visit))
        if not (before and now):
            which = "This visit" if before else "The baseline"
            return f"{which} has no outline on {needed}, which {self.disease} disease needs."
        if not row.placed:
            return None
        pose = row.placed.to_baseline
        if not self.trackers[0].is_covered_by(now, pose):
            self.cut_short.add(row)
            return f"The {now.sequence.display} of this visit does not cover every earlier lesion."
        measurable = (places_mm(focus, pose) for focus in now.foci if focus.measurable)
        if not all(covers(before, IN_PLACE.to_baseline, places) for places in measurable):
            return "A measurable lesion lies outside the baseline's scan, so it may not be new."
        return None

    def _track(self, row: Row, placed: Registration) -> None:
        for tracker in self.trackers:
            if burden := row.visit.burden(tracker.disease):
                self.tracks[tracker.disease] = tracker.add(row.visit, burden, placed.to_baseline)
        row.tracks = [track for tracks in self.tracks.values() for track in tracks]
        self.counted.append(row)

    def _volumes(self, rows: list[Row]) -> dict[Region, Course]:
        visits = [row.visit for row in rows if row.placed and row not in self.cut_short]
        courses = {}
        for region in Region:
            known = {v: exact(ml) for v in visits if (ml := v.volume_ml(region)) is not None}
            if self.baseline in known and rows[-1].visit in known:
                courses[region] = Course.of(known)
        return courses

    def _assess(self, rows: list[Row], lack: str | None) -> Assessment:
        row = rows[-1]
        reasons = list(self._obstacles(rows))
        outlined = [r.visit for r in rows if r.visit.burden(self.disease)]
        if self.baseline not in outlined or row.visit not in outlined:
            outlined = []  # no outline could make it evaluable
        if unconfirmed := [visit for visit in outlined if not visit.confirmed]:
            days = listed(visit.day for visit in unconfirmed)
            reasons.append(f"No clinician has confirmed the outline of {days}.")
        if reasons:
            return Assessment(reasons=reasons, unconfirmed=unconfirmed)
        if lack:
            return Assessment(Category.NOT_EVALUABLE, [lack])
        reading = Reading(self.disease, self.baseline, row.visit, row.tracks or [])
        in_doubt = self.kind_is_open and self._uncounted_growth(row)
        if in_doubt and reading.category is not Category.PROGRESSIVE:
            return Assessment(reasons=[KIND_DECIDES])
        earlier = [r.assessment for r in rows if r.assessment]
        return assess(reading, earlier, [*self._cautions(rows), *self.assumed])

    def _obstacles(self, rows: list[Row]) -> Iterator[str]:
        """Any of these visits may be the nadir, so a fault of one stops all that follow."""
        days = Counter(row.visit.day for row in self.comparison.rows)
        for day in dict.fromkeys(row.visit.day for row in rows if days[row.visit.day] > 1):
            yield f"{days[day]} exams are dated {day}; correct a date, or keep only one of them."
        for row in rows:
            if not row.visit.survey:
                yield f"The exam of {row.visit.day} has no outline yet."
        yield from mismatches(rows)

    def _cautions(self, rows: list[Row]) -> Iterator[str]:
        if skipped := [row.visit.day for row in rows if row not in self.counted]:
            yield f"Not evaluable, and so not counted toward the nadir: {listed(skipped)}."
        if whole := self._uncounted_growth(rows[-1]):
            yield (
                f"The whole tumor with its edema is {whole.from_nadir} against "
                f"{whole.from_nadir.since.day}. The category counts only enhancing disease."
            )

    def _uncounted_growth(self, row: Row) -> Course | None:
        """The whole tumor's course, if it would be progression of a non-enhancing disease."""
        whole = row.volumes.get(Region.WHOLE_TUMOR)
        grew = whole and whole.from_nadir.reaches(VOLUME.progression)
        return whole if grew and self.disease is Disease.ENHANCING else None


def poor_fits(rows: Iterable[Row]) -> list[str]:
    return [
        f"The exam of {row.visit.day} fits the baseline poorly (score {row.placed.score:.2f}). "
        "Check that both show one person, and that their lesions are rightly matched."
        for row in rows
        if row.placed and row.placed.doubtful
    ]


def mismatches(rows: Iterable[Row]) -> list[str]:
    return [
        f"The exam of {row.visit.day} does not register to the baseline (score "
        f"{row.registration.score:.2f}). One of the two may be another person's or mirrored, or "
        "the brain has shifted greatly between them."
        for row in rows
        if row.registration and row.failed
    ]
