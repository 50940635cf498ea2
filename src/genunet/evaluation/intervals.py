"""95% intervals for few cases, where a percentile bootstrap would be far too narrow."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from genunet.evaluation.conventions import LEAST_CASES

TAIL = 0.025
MOST_WIDENING = 2.0  # the correction for skew leaps when one case lies far from all others


class Margins(NamedTuple):
    """How far an interval reaches on each side of a mean."""

    below: float
    above: float


def margins_of_mean(values: NDArray[np.float64]) -> Margins:
    """Student's t, lengthened on the side to which two or more values are skewed."""
    count, spread = len(values), float(values.std(ddof=1))
    if spread == 0:
        return Margins(0.0, 0.0)
    quantile = float(special.stdtrit(count - 1, 1 - TAIL))
    skew = float((((values - values.mean()) / spread) ** 3).mean()) / math.sqrt(count)
    error = spread / math.sqrt(count)
    reach = [_for_skew(quantile, skew), _for_skew(quantile, -skew)]
    return Margins(*(error * np.clip(reach, quantile, MOST_WIDENING * quantile)).tolist())


def _for_skew(quantile: float, skew: float) -> float:
    """The inverse of Hall's (1992) cubic transformation of t, written so that it holds at 0."""
    shifted = quantile - skew / 6
    root = math.cbrt(1 + skew * shifted)
    return 3 * shifted / (root * root + root + 1)


def around(mean: float, *parts: Margins) -> tuple[float, float]:
    """The interval of a mean whose error is the sum of independent parts."""
    below, above = (math.hypot(*side) for side in zip(*parts, strict=True))
    return mean - below, mean + above


def median_interval(values: NDArray[np.float64]) -> tuple[float, float] | None:
    """The two ranks that the sign test gives, which hold for any distribution."""
    if (count := len(values)) < LEAST_CASES:
        return None
    outside = np.count_nonzero(special.bdtr(np.arange(count), count, 0.5) <= TAIL) - 1
    ordered = np.sort(values)
    return float(ordered[outside]), float(ordered[-1 - outside])
