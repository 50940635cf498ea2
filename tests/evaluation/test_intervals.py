import numpy as np
import pytest
from scipy import stats

from genunet.evaluation.intervals import around, margins_of_mean, median_interval


@pytest.mark.parametrize("count", [6, 14])
@pytest.mark.parametrize(
    ("scores", "most"), [(stats.norm(), 0.06), (stats.beta(5, 1), 0.07), (stats.expon(), 0.09)]
)
def test_intervals_hold_their_level_on_few_cases(scores, most, count):
    samples = scores.rvs((1000, count), random_state=0)
    of_means = np.array([around(row.mean(), margins_of_mean(row)) for row in samples])
    of_medians = np.array([median_interval(row) for row in samples])
    for ends, truth, limit in (
        (of_means, scores.mean(), most),
        (of_medians, scores.median(), 0.05),
    ):
        assert 0.005 < np.mean((ends[:, 0] > truth) | (ends[:, 1] < truth)) < limit


def test_without_skew_they_are_scipys():
    values = np.arange(20.0)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert around(9.5, margins_of_mean(values)) == pytest.approx(expected)
    assert median_interval(values) == stats.quantile_test(values).confidence_interval()
