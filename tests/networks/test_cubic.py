import itertools
import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from genunet.networks.cubic import cubic_kernel, cubic_upsample


def formula_6(x, a):
    x = abs(x)
    if x <= 1:
        return (a + 2) * x**3 - (a + 3) * x**2 + 1
    return a * x**3 - 5 * a * x**2 + 8 * a * x - 4 * a if x < 2 else 0


def formula_7(volume, size, a):
    """Each new voxel from its 4 x 4 x 4 neighbors."""
    result = np.zeros(size)
    for index in np.ndindex(*size):
        place = (np.array(index) + 0.5) * volume.shape / size - 0.5
        for taps in itertools.product(
            *(range(math.floor(p) - 1, math.floor(p) + 3) for p in place)
        ):
            weight = math.prod(formula_6(p - tap, a) for p, tap in zip(place, taps, strict=True))
            result[index] += weight * volume[tuple(np.clip(taps, 0, np.array(volume.shape) - 1))]
    return result


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("a", [-0.75, -0.5, 0.5])
def test_the_kernel_is_formula_6(a):
    x = torch.linspace(-3, 3, 121, dtype=torch.float64)
    np.testing.assert_allclose(cubic_kernel(x, a), [formula_6(v, a) for v in x], atol=1e-12)


@pytest.mark.parametrize(("a", "size"), [(-0.5, (4, 6, 8)), (0.5, (5, 3, 7))])
def test_upsampling_is_formula_7(a, size):
    volume = noise(2, 2, 2, 3, 4)
    expected = formula_7(volume[1, 0].numpy(), size, a)
    np.testing.assert_allclose(cubic_upsample(volume, size, a)[1, 0], expected, atol=1e-5)


def test_upsampling_agrees_with_torchs_bicubic_along_every_axis():
    volume = noise(1, 1, 4, 5, 6)
    planes = functional.interpolate(volume[0], (10, 15), mode="bicubic")
    expected = functional.interpolate(planes.transpose(1, 2), (9, 15), mode="bicubic")
    found = cubic_upsample(volume, (9, 10, 15), -0.75)
    np.testing.assert_allclose(found[0], expected.transpose(1, 2), atol=1e-5)


@pytest.mark.parametrize(("a", "exact"), [(-0.5, True), (-0.75, False), (0.5, False)])
def test_only_minus_one_half_reproduces_a_ramp(a, exact):
    ramp = torch.arange(8.0).expand(1, 1, 2, 2, 8)
    inside = cubic_upsample(ramp, (2, 2, 16), a)[0, 0, 0, 0, 4:-4]
    assert torch.allclose(inside, torch.arange(4, 12) / 2 - 0.25, atol=1e-4) == exact
