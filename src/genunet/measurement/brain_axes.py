"""The brain's own center and axes, and where a lesion lies in them."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from genunet.imaging.volume import Grid, Volume
from genunet.measurement.midline import Midline, Points, coarse, find_midline

# From the bundled model's training brains, most of which lie in the BraTS atlas.
LONG_AXIS_RISE_DEGREES = 19  # toward the front, over the atlas's axial plane
WHOLE_HEIGHT_TO_LENGTH = (0.6, 0.9)  # they have 0.65 to 0.77
CONTRARY_SKEW = 0.05

WHOLE_CUT = 0.15  # the most of a whole brain's surface that may be the scan's edge
PITCH_LIMIT_DEGREES = 60  # a misnamed axis is 90 away
STRAIGHT_DEGREES = 10
TURNED_MISMATCH = 0.36
PARTIAL_DOUBT_DEGREES = 30  # how far the midline of half a brain can be off

MIDLINE_MM = 3.0  # what is nearer to the midline counts for neither side
ONE_SIDED_SHARE = 0.9
MIDLINE_SHARE = 0.5


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BOTH = "both"
    MIDLINE = "midline"


@dataclass(frozen=True)
class Position:
    """From the brain's center; negative is left, posterior and inferior."""

    right_mm: float
    anterior_mm: float
    superior_mm: float
    words: str  # such as "anterior, superior"; a middle third goes without saying


@dataclass(frozen=True, eq=False)
class BrainAxes:
    center: Points  # on the midline
    directions: Points  # rows: to the right, the front and the top
    extent: Points  # rows: the brain's least and greatest coordinates
    whole: bool  # where much of the brain is missing, only the midline means anything

    def coordinates(self, points: Points) -> Points:
        return (points - self.center) @ self.directions.T

    def side(self, point: Points, counts: list[int]) -> Side | None:
        """From a lesion's center, and its voxels left of, at and right of the midline."""
        place = self.coordinates(point)
        doubt_mm = np.sin(np.radians(PARTIAL_DOUBT_DEGREES)) * np.linalg.norm(place)
        if not self.whole and abs(place[0]) < doubt_mm:
            return None
        left, middle, right = counts
        if middle > MIDLINE_SHARE * sum(counts):
            return Side.MIDLINE
        if max(left, right) < ONE_SIDED_SHARE * (left + right):
            return Side.BOTH
        return Side.LEFT if left > right else Side.RIGHT

    def position(self, point: Points) -> Position | None:
        if not self.whole:
            return None
        place = self.coordinates(point).round(1) + 0.0
        low, high = self.extent
        along, height = (3 * (place - low) / (high - low)).astype(int).clip(0, 2)[1:]
        thirds = ("posterior", "", "anterior")[along], ("inferior", "", "superior")[height]
        right, anterior, superior = place.tolist()
        return Position(right, anterior, superior, ", ".join(filter(None, thirds)))


def find_brain_axes(brain: Volume, field_of_view: Grid) -> BrainAxes | None:
    """None where the midline is unclear, or the brain's shape contradicts the header's axes.

    Only the header can tell left from right, so a header that is wrong elsewhere is not believed.
    """
    brain = coarse(brain)
    points = brain.grid.to_world(np.argwhere(brain.voxels))
    if not len(points):
        return None
    center = points.mean(0)
    if (midline := find_midline(brain, center, field_of_view)) is None:
        return None
    right = midline.normal
    points -= center
    in_midline = points - np.outer(points @ right, right)
    variances, axes = np.linalg.eigh(in_midline.T @ in_midline)
    long = np.copysign(1, axes[1, 2]) * axes[:, 2]
    short = np.cross(right, long)
    flattest, tallest = WHOLE_HEIGHT_TO_LENGTH
    whole = bool(flattest**2 < variances[1] / variances[2] < tallest**2 and midline.cut < WHOLE_CUT)
    rise = np.radians(LONG_AXIS_RISE_DEGREES)
    front = np.cos(rise) * long - np.sin(rise) * short
    directions = np.array([right, front, np.cross(right, front)])
    pitched = directions.diagonal().min() < np.cos(np.radians(PITCH_LIMIT_DEGREES))
    backward = whole and _is_reversed(points @ long, points @ short)
    if pitched or backward or not _is_convincing(midline, whole):
        return None
    shift = (midline.point - center) @ right * right
    extent = np.quantile((points[::7] - shift) @ directions.T, [0.002, 0.998], axis=0)
    return BrainAxes(center + shift, directions, extent, whole)


def _is_convincing(midline: Midline, whole: bool) -> bool:
    """A part of a brain has false symmetries: there, and for a poor fit, the header must agree."""
    straight = midline.normal[0] > np.cos(np.radians(STRAIGHT_DEGREES))
    return bool(straight or (whole and midline.mismatch < TURNED_MISMATCH))


def _is_reversed(along: Points, across: Points) -> bool:
    """A brain tapers toward the front, and both its ends curve downward."""
    along, across = along / along.std(), across / across.std()
    squared = along**2
    return bool(min((squared * along).mean(), -(squared * across).mean()) < -CONTRARY_SKEW)
