"""A visit, and how it is laid on another."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date

import numpy as np

from genunet.imaging.exam import Sequence, reference_among
from genunet.imaging.volume import Affine, Volume
from genunet.measurement.change.survey import Burden, Disease, Survey
from genunet.preprocessing.alignment import FAILED_BELOW, FLAG_BELOW
from genunet.preprocessing.foreground import find_foreground
from genunet.preprocessing.registration.head import Head, find_head
from genunet.preprocessing.registration.images import averaged
from genunet.preprocessing.registration.register import register

MOST_TRIES = 2


@dataclass(frozen=True, eq=False)
class Visit:
    key: str  # the caller's own; no output shows it
    day: date
    sequences: tuple[Sequence, ...]
    survey: Survey | None  # None until it has an outline
    confirmed: bool = False  # by a clinician
    warnings: tuple[str, ...] = ()

    def burden(self, disease: Disease) -> Burden | None:
        return self.survey.burdens.get(disease) if self.survey else None

    def volume_ml(self, region: str) -> float | None:
        return self.survey.volumes_ml[region] if self.survey else None


@dataclass(frozen=True, eq=False)
class Registration:
    to_baseline: Affine  # from the visit's world to the baseline's
    score: float  # 0 to 1: how surely both show one head in one position

    @property
    def failed(self) -> bool:
        return self.score < FAILED_BELOW

    @property
    def doubtful(self) -> bool:
        return self.score < FLAG_BELOW


IN_PLACE = Registration(np.eye(4), 1.0)


def head_in(scan: Volume, sequence: Sequence) -> Head:
    return find_head(averaged(find_foreground(scan, sequence.display)))


def register_visit(
    baseline: Visit, visit: Visit, head_of: Callable[[Visit, Sequence], Head]
) -> Registration:
    """Rigidly. Each visit's sequences must lie aligned with its outline."""
    tries = []
    for fixed, moving in _pairs(baseline.sequences, visit.sequences)[:MOST_TRIES]:
        match = register(head_of(baseline, fixed), head_of(visit, moving))
        tries.append(Registration(np.linalg.inv(match.pose).astype(float), match.agreement))
        if not tries[-1].doubtful:
            break
    return max(tries, key=lambda registration: registration.score)


def _pairs(
    fixed: Collection[Sequence], moving: Collection[Sequence]
) -> list[tuple[Sequence, Sequence]]:
    """Like contrasts agree best, so the sequences that both have come first."""
    shared, pairs = set(fixed) & set(moving), []
    while shared:
        pairs.append((best := reference_among(shared), best))
        shared.remove(best)
    return list(dict.fromkeys([*pairs, (reference_among(fixed), reference_among(moving))]))
