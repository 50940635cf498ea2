"""Following lesions from visit to visit, by where they lie in the baseline's world.

A later visit never changes what an earlier one was found to show: each gets the tracks as they
stood then.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from string import ascii_uppercase

import numpy as np
import scipy  # its submodules load on first use
from nibabel.affines import apply_affine
from numpy.typing import NDArray

from genunet.imaging.volume import Affine
from genunet.measurement.change.survey import CELL_MM, Burden, Disease, Focus
from genunet.measurement.change.visits import Visit

NEAR_MM = 5.0  # a focus that overlaps no earlier one still belongs to one this near
UNSEEN_SHARE = 0.05
MOST_NUMBERS = 4  # in a label


class Event(StrEnum):
    NEW = "new"
    RETURNED = "returned"
    VANISHED = "vanished"
    SPLIT = "split"
    MERGED = "merged"


@dataclass(frozen=True, eq=False)
class Track:
    """One lesion over time. Lesions that have met are one track, at every visit."""

    disease: Disease
    name: str  # such as "B" or "A+C"; numbers are for the lesions of one exam
    numbers: tuple[int, ...]  # given in the order of first sight
    foci: dict[Visit, tuple[Focus, ...]]  # for each visit that could show it, from the baseline

    def lesions(self, visit: Visit) -> str:
        """Its number in that visit's viewer and report; several if it is split."""
        numbers = sorted({focus.lesion for focus in self.foci.get(visit, ())})
        return "+".join(map(str, numbers[:MOST_NUMBERS])) + "+…" * (len(numbers) > MOST_NUMBERS)

    def label(self, visit: Visit) -> str:
        """Such as "2 [C]", or only "C" where it is gone."""
        return f"{numbers} [{self.name}]" if (numbers := self.lesions(visit)) else self.name

    def largest(self, visit: Visit) -> Focus | None:
        """A measurable one, if there is any."""
        foci = self.foci.get(visit, ())
        return max(
            foci, key=lambda f: (f.measurable, f.longest_mm * f.perpendicular_mm), default=None
        )

    @property
    def events(self) -> dict[Visit, Event]:
        events, seen = {}, False
        for (_, before), (visit, now) in pairwise(self.foci.items()):
            seen = seen or bool(before)
            if now and not before:
                events[visit] = Event.RETURNED if seen else Event.NEW
            elif before and not now:
                events[visit] = Event.VANISHED
            elif len(now) != len(before):
                events[visit] = Event.SPLIT if len(now) > len(before) else Event.MERGED
        return events


class Tracker:
    def __init__(self, disease: Disease, prefix: str = "") -> None:
        self.disease, self.prefix = disease, prefix
        self._owners: dict[tuple[int, ...], int] = {}  # the lesion that has been in each cell
        self._members: dict[Visit, list[tuple[int, Focus]]] = {}
        self._lesions = scipy.cluster.hierarchy.DisjointSet()
        self._places: list[NDArray[np.float64]] = []  # of the latest visit's foci

    def add(self, visit: Visit, burden: Burden, to_baseline: Affine) -> list[Track]:
        self._places = [places_mm(focus, to_baseline) for focus in burden.foci]
        cells = [list(map(tuple, np.rint(p / CELL_MM).astype(int).tolist())) for p in self._places]
        overlaps = [{self._owners[cell] for cell in own if cell in self._owners} for own in cells]
        alone = [index for index, found in enumerate(overlaps) if not found]
        near = self._nearest([self._places[i] for i in alone], max(NEAR_MM, burden.slice_mm))
        for index, found in zip(alone, near, strict=True):
            overlaps[index] = found
        self._members[visit] = []
        for focus, own, found in zip(burden.foci, cells, overlaps, strict=True):
            number = min(found, default=len(self._lesions) + 1)
            self._lesions.add(number)
            for other in found:
                self._lesions.merge(number, other)
            self._members[visit].append((number, focus))
            self._owners |= dict.fromkeys(own, number)
        return self._tracks()

    def is_covered_by(self, burden: Burden, to_baseline: Affine) -> bool:
        """Whether that scan reaches the lesions last seen. If not, they would seem to vanish."""
        return all(covers(burden, to_baseline, places) for places in self._places)

    def _nearest(self, foci: Sequence[NDArray[np.float64]], reach_mm: float) -> list[set[int]]:
        if not (foci and self._owners):
            return [set() for _ in foci]
        tree = scipy.spatial.KDTree(np.array(list(self._owners)) * CELL_MM, balanced_tree=False)
        numbers = list(self._owners.values())
        answers = (tree.query(places, distance_upper_bound=reach_mm) for places in foci)
        return [
            {numbers[cells[gaps.argmin()]]} if gaps.min() < np.inf else set()
            for gaps, cells in answers
        ]

    def _tracks(self) -> list[Track]:
        groups = sorted(tuple(sorted(group)) for group in self._lesions.subsets())
        foci: dict[tuple[int, Visit], list[Focus]] = {}
        for visit, members in self._members.items():
            for number, focus in members:
                foci.setdefault((self._lesions[number], visit), []).append(focus)
        return [
            Track(
                self.disease,
                "+".join(self.prefix + _letters(number) for number in numbers),
                numbers,
                {v: tuple(foci.get((self._lesions[numbers[0]], v), ())) for v in self._members},
            )
            for numbers in groups
        ]


def _letters(number: int) -> str:
    """A to Z, then AA."""
    rest, last = divmod(number - 1, len(ascii_uppercase))
    return (_letters(rest) if rest else "") + ascii_uppercase[last]


def places_mm(focus: Focus, to_baseline: Affine) -> NDArray[np.float64]:
    return apply_affine(to_baseline, focus.cells * CELL_MM)


def covers(burden: Burden, to_baseline: Affine, places: NDArray[np.float64]) -> bool:
    """Whether a visit's scan shows these places of the baseline's world."""
    seen = burden.seen
    indices = seen.to_indices(apply_affine(np.linalg.inv(to_baseline), places))
    margin = 0.5 + CELL_MM / seen.spacing
    outside = ((indices < -margin) | (indices > np.array(seen.shape) - 1 + margin)).any(1)
    return bool(outside.mean() <= UNSEEN_SHARE)
