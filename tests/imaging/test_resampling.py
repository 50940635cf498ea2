import numpy as np
import pytest
import SimpleITK as sitk
from exams import AXIS_ORDERS, reordered
from scipy.spatial.transform import Rotation

from genunet.imaging.resampling import overlap_weights, resample, resample_mask, with_spacing
from genunet.imaging.volume import Grid, Volume, bounding_box, cut


def as_itk(volume):
    image = sitk.GetImageFromArray(np.ascontiguousarray(volume.voxels.T, np.float32))
    spacing = np.linalg.norm(volume.affine[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((volume.affine[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    return image


@pytest.mark.parametrize("seed", range(6))
def test_interpolation_agrees_with_itk(seed):
    rng = np.random.default_rng(seed)
    volume = Volume(rng.random((20, 22, 18)), np.diag([*rng.uniform(1.5, 3, 3), 1]))
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.1, 3) * (seed % 2)).as_matrix()
    affine[:3, 3] = rng.uniform(7, 9, 3)
    target = Volume(np.zeros((10, 11, 9)), affine)
    wanted = sitk.GetArrayFromImage(sitk.Resample(as_itk(volume), as_itk(target))).T
    found = resample(reordered(volume, AXIS_ORDERS[7 * seed]), target.grid)
    np.testing.assert_allclose(found.voxels, wanted, atol=1e-4)


def test_a_coarser_voxel_is_the_mean_of_those_it_covers():
    volume = Volume(np.random.default_rng(0).random((12, 9, 6)), np.eye(4))
    found = resample(volume, with_spacing(volume.grid, 3))
    wanted = volume.voxels.reshape(4, 3, 3, 3, 2, 3).mean((1, 3, 5))
    np.testing.assert_allclose(found.voxels, wanted, atol=1e-6)


@pytest.mark.parametrize("step", [0.4, 1.0, 2.1])
def test_long_axes_that_reach_outside_match_the_whole_matrices(step):
    voxels = np.random.default_rng(0).random((70, 61, 53), np.float32)
    affine = np.diag([step, step, step, 1.0])
    affine[:3, 3] = -60.3 * step
    centers = affine[0, 3] + step * np.arange(125)
    weights = [overlap_weights(centers, step, size) for size in voxels.shape]
    wanted = np.einsum("ijk,ai,bj,ck->abc", voxels, *weights, optimize=True)
    found = resample(Volume(voxels, np.eye(4)), Grid((125,) * 3, affine)).voxels
    assert np.allclose(found, wanted, atol=1e-5)


def test_a_nan_does_not_spread():
    voxels = np.ones((8, 8, 8), np.float32)
    voxels[4, 4, 4] = np.nan
    volume = Volume(voxels, np.eye(4))
    assert np.isfinite(resample(volume, with_spacing(volume.grid, 2)).voxels).all()


def test_every_axis_order_has_one_canonical_form():
    volume = Volume(np.arange(60).reshape(3, 4, 5), np.diag([1, 2, 3, 1.0]))
    for order in AXIS_ORDERS:
        back = reordered(volume, order).canonical()
        np.testing.assert_array_equal(back.voxels, volume.voxels)
        np.testing.assert_allclose(back.affine, volume.affine)


def test_grids_are_compared_in_mm_at_their_corners():
    def stretched(factor):
        return Grid((240, 240, 155), np.diag([factor, 1, 1, 1]))

    assert stretched(1).matches(stretched(1.00001))
    assert not stretched(1).matches(stretched(1.001))


def test_a_box_may_reach_outside():
    mask = Volume(np.ones((4, 4, 4), bool), np.eye(4))
    box = (slice(-2, 3), slice(1, 7), slice(0, 4))
    wanted = np.pad(mask.voxels, 3)[1:6, 4:10, 3:7]
    np.testing.assert_array_equal(cut(mask.voxels, box, bool), wanted)
    np.testing.assert_array_equal(resample_mask(mask, mask.grid.crop(box)), wanted)
    assert bounding_box(wanted) == (slice(2, 5), slice(0, 3), slice(0, 4))
    assert not cut(mask.voxels, (slice(9, 12),) * 3, bool).any()
