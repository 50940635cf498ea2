import numpy as np
import pytest
from scipy import ndimage

from genunet.imaging.pieces import WITHIN_A_SLICE, Runs, connected_pieces


def random_mask(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(1, 24, 3)) < rng.choice([0, 0.03, 0.1, 0.2, 0.4, 0.9, 1])
    return mask.transpose(rng.permutation(3))[:: rng.choice([1, -1])]


@pytest.mark.parametrize("seed", range(60))
def test_pieces_are_numbered_as_scipy_numbers_them(seed):
    mask = random_mask(seed)
    numbers, count = connected_pieces(mask)
    wanted, wanted_count = ndimage.label(mask.T, np.ones((3, 3, 3)))
    assert count == wanted_count
    assert np.array_equal(numbers, wanted.T)


@pytest.mark.parametrize("seed", range(60))
def test_islands_stay_within_their_slice(seed):
    mask = random_mask(seed)
    runs, found = Runs(mask), np.zeros(mask.shape, int)
    for (k, j, first, last), island in zip(runs.table(), runs.pieces(WITHIN_A_SLICE), strict=True):
        found[first : last + 1, j, k] = island + 1
    within_a_slice = np.pad(np.ones((1, 3, 3)), ((1, 1), (0, 0), (0, 0)))
    assert np.array_equal(found, ndimage.label(mask.T, within_a_slice)[0].T)
