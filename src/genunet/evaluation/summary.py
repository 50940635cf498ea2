"""Means, medians, intervals and counts over cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from genunet.evaluation.conventions import PAPER_SCORES, REGION_SCORES, RESAMPLES
from genunet.evaluation.scores import Outcome, RegionScores, Scores
from genunet.imaging.labels import Region

COUNTS = {
    "misses": "Cases missed",
    "false_alarms": "Cases with a false region",
    "both_empty": "Cases empty in both",
    "not_assessable": "Cases not assessable",
    "found_lesions": "Lesions found",
    "missed_lesions": "Lesions missed",
    "false_lesions": "False lesions",
}


@dataclass(frozen=True)
class Estimate:
    """The intervals are None for a single case."""

    mean: float
    median: float
    mean_interval: tuple[float, float] | None
    median_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Summary:
    cases: int
    regions: Mapping[Region, Mapping[str, Estimate]]  # by the keys of REGION_SCORES
    counts: Mapping[Region, Mapping[str, int]]  # by the keys of COUNTS
    paper: Mapping[str, Estimate]  # by the keys of PAPER_SCORES


def summarize(cases: Sequence[Scores], seed: int) -> Summary:
    # One draw serves every score, so that none depends on which others are computed.
    draws = np.random.default_rng(seed).integers(len(cases), size=(RESAMPLES, len(cases)))

    def estimates(rows: Sequence[object], keys: Mapping[str, str]) -> dict[str, Estimate]:
        return {key: _estimate([getattr(row, key) for row in rows], draws) for key in keys}

    by_region = {region: [case.regions[region] for case in cases] for region in Region}
    return Summary(
        len(cases),
        {region: estimates(rows, REGION_SCORES) for region, rows in by_region.items()},
        {region: _counts(rows) for region, rows in by_region.items()},
        estimates([case.paper for case in cases], PAPER_SCORES),
    )


def _estimate(values: list[float], draws: NDArray[np.int64]) -> Estimate:
    mean, median = float(np.mean(values)), float(np.median(values))
    if len(values) == 1:
        return Estimate(mean, median, None, None)
    samples = np.array(values)[draws]
    return Estimate(
        mean, median, _interval(samples.mean(axis=1)), _interval(np.median(samples, axis=1))
    )


def _interval(resampled: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(resampled, (2.5, 97.5))
    return float(low), float(high)


def _counts(rows: list[RegionScores]) -> dict[str, int]:
    outcomes = Counter(row.outcome for row in rows)
    return {
        "misses": outcomes[Outcome.MISS],
        "false_alarms": outcomes[Outcome.FALSE_ALARM],
        "both_empty": outcomes[Outcome.BOTH_EMPTY],
        "not_assessable": outcomes[Outcome.NOT_ASSESSABLE],
        "found_lesions": sum(row.found_lesions for row in rows),
        "missed_lesions": sum(row.missed_lesions for row in rows),
        "false_lesions": sum(row.false_lesions for row in rows),
    }
