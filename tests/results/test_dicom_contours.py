import numpy as np
import pytest
from matplotlib.path import Path
from scipy import ndimage

from genunet.results.dicom_contours import keyhole_contours


@pytest.mark.parametrize("seed", range(40))
def test_any_mask_is_enclosed_exactly_once(seed):
    """Noise has nested holes, islands in holes, and pixels that touch only at a corner."""
    rng = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(rng.normal(size=(31, 24)), rng.uniform(0, 1.5))
    mask = noise > np.quantile(noise, rng.uniform(0.05, 0.7))
    contours = keyhole_contours(mask)
    centers = np.argwhere(np.ones_like(mask))
    covered = sum(Path(contour).contains_points(centers).astype(int) for contour in contours)
    assert np.array_equal(covered.reshape(mask.shape), mask)
    areas = [
        (np.roll(c[:, 0], -1) @ c[:, 1] - c[:, 0] @ np.roll(c[:, 1], -1)) / 2 for c in contours
    ]
    assert np.abs(areas).sum() == mask.sum()
    assert len(contours) == ndimage.label(mask)[1]
