"""What a figure and a page both show of a comparison."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from nibabel.affines import apply_affine
from numpy.typing import NDArray

from genunet.imaging.labels import Region, Tissue
from genunet.measurement.change.comparison import Comparison, Row
from genunet.measurement.change.tracks import Track
from genunet.measurement.change.visits import Visit
from genunet.results.preview import COLORS, REGION_NAMES

# Each region takes the color of its outermost tissue.
REGION_TISSUES = dict(zip(Region, (Tissue.EDEMA, Tissue.CORE, Tissue.ENHANCING), strict=True))


@dataclass(frozen=True)
class Line:
    name: str
    color: str
    runs: list[list[tuple[Row, float]]]  # broken where a visit has no volume to show


def chart_lines(comparison: Comparison) -> list[Line]:
    """An exam that may be another person's has no place on this patient's curve."""
    lines = []
    for region, tissue in REGION_TISSUES.items():
        volumes = [
            (row, None if row.failed else row.visit.volume_ml(region)) for row in comparison.rows
        ]
        parts = (run for _, run in groupby(volumes, lambda point: point[1] is None))
        runs = [[(row, ml) for row, ml in run if ml is not None] for run in parts]
        color = "#" + bytes(COLORS[tissue]).hex()
        lines.append(Line(REGION_NAMES[region], color, list(filter(None, runs))))
    return lines


def nadir_of(comparison: Comparison, row: Row) -> Visit | None:
    """That of the sum of products, or without one, that of the volume."""
    reading = row.assessment and row.assessment.reading
    courses = [
        *(reading.courses.values() if reading else ()),
        row.volumes.get(comparison.disease.region),
    ]
    return courses[0].from_nadir.since if courses[0] else None


def key_visits(comparison: Comparison) -> list[Row]:
    """The baseline, the nadir or else the visit before the latest, and the latest."""
    placed = [row for row in comparison.rows if row.placed]
    if not placed:
        return []
    latest, wanted = placed[-1], [comparison.baseline.visit, placed[-1].visit]
    nadir = nadir_of(comparison, latest)
    wanted += [nadir] if nadir and nadir not in wanted else [row.visit for row in placed[-2:]]
    return [row for row in placed if row.visit in wanted]


def place_of(track: Track, row: Row) -> NDArray[np.float64] | None:
    """Where the lesion lay at that visit, in the baseline's world."""
    if not (row.placed and (focus := track.largest(row.visit))):
        return None
    return apply_affine(row.placed.to_baseline, focus.center_mm)


def main_place(comparison: Comparison) -> NDArray[np.float64] | None:
    """The largest lesion of the latest visit that has any."""
    for row in reversed(comparison.since_baseline):
        sizes = {t: sum(f.volume_ml for f in t.foci.get(row.visit, ())) for t in row.tracks or ()}
        if any(sizes.values()):
            return place_of(max(sizes, key=sizes.__getitem__), row)
    return None
