"""Means, medians, intervals and counts over cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from genunet.evaluation.conventions import LEAST_CASES, PAPER_SCORES, REGION_SCORES, WORST_MM
from genunet.evaluation.intervals import around, margins_of_mean, median_interval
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
    """The intervals are None for fewer than LEAST_CASES."""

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


def summarize(cases: Sequence[Scores]) -> Summary:
    def estimates(rows: Sequence[object], keys: Mapping[str, str]) -> dict[str, Estimate]:
        return {key: _estimate(rows, key) for key in keys}

    by_region = {region: [case.regions[region] for case in cases] for region in Region}
    return Summary(
        len(cases),
        {region: estimates(rows, REGION_SCORES) for region, rows in by_region.items()},
        {region: _counts(rows) for region, rows in by_region.items()},
        estimates([case.paper for case in cases], PAPER_SCORES),
    )


def _estimate(rows: Sequence[object], key: str) -> Estimate:
    values = np.array([getattr(row, key) for row in rows], float)
    mean, median = float(np.mean(values)), float(np.median(values))
    if len(values) < LEAST_CASES:
        return Estimate(mean, median, None, None)
    low, high = around(mean, margins_of_mean(values))
    most = max(WORST_MM.get(key, 1.0), float(values.max()))  # a grid may be larger than BraTS's
    return Estimate(mean, median, (max(low, 0.0), min(high, most)), median_interval(values))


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
