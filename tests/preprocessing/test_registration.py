import numpy as np
import pytest
import SimpleITK as sitk
from phantoms import phantom
from scipy import ndimage
from scipy.spatial.transform import Rotation

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Volume
from genunet.preprocessing.foreground import find_foreground
from genunet.preprocessing.registration.head import find_head
from genunet.preprocessing.registration.images import averaged, blurred, interpolate, nearest
from genunet.preprocessing.registration.patches import ARM_MM, draw_patches
from genunet.preprocessing.registration.poses import carry, mean_shift_mm, rigid, translation
from genunet.preprocessing.registration.register import register
from genunet.sources.volume_files import read_volume


def head_of(volume):
    return find_head(averaged(find_foreground(volume, "scan")))


@pytest.mark.parametrize("size", [0, 1e-9, 0.3, 2])
def test_a_rigid_motion_matches_scipy(size):
    turn, center, shift, point = np.random.default_rng(0).normal(size=(4, 3))
    expected = Rotation.from_rotvec(size * turn).apply(point - center) + center + shift
    assert carry(rigid(size * turn, center, shift), point) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_values_between_voxels_match_scipy(seed):
    rng = np.random.default_rng(seed)
    affine = rigid(*rng.normal(size=(3, 3))) @ np.diag([1, 2, 5, 1])
    image = Volume(rng.normal(size=(7, 9, 5)).astype(np.float32), affine)
    pose = rigid(*rng.normal(size=(3, 3)))
    indices = rng.uniform(-2, 9, (3, 2000))
    points = carry(np.linalg.solve(pose, affine), indices)
    linear = ndimage.map_coordinates(image.voxels, indices, order=1, cval=np.nan)
    closest = ndimage.map_coordinates(image.voxels, indices.round(), order=0, cval=np.nan)
    np.testing.assert_allclose(interpolate(image, pose, points)[0], linear, atol=1e-5)
    np.testing.assert_array_equal(nearest(image, pose, points), closest)


def test_small_copies_keep_a_ramp_in_its_place():
    affine = rigid(*np.random.default_rng(0).normal(size=(3, 3))) @ np.diag([0.45, 0.7, 1, 1])
    slope = np.array([1.0, -2, 3])
    ramp = np.tensordot(slope, carry(affine, np.indices((150, 101, 63), float)), 1) + 1000
    image = averaged(
        find_foreground(Volume(np.pad(ramp, 1), affine @ translation(-np.ones(3))), "ramp")
    )
    points = carry(
        affine, np.random.default_rng(1).uniform(0.4, 0.6, (3, 50)) * [[150], [99], [63]]
    )
    for copy in (image, blurred(image, 6.0, 3.0)):
        values, slopes = interpolate(copy, np.eye(4), points)
        assert values == pytest.approx(slope @ points + 1000, abs=0.05)
        assert slopes.mean(1) == pytest.approx(slope, abs=0.02)


def test_the_gradient_matches_finite_differences():
    volumes = phantom(0, spacing_mm=2.0).exam.volumes
    fixed, moving = (head_of(volumes[s]) for s in (Sequence.T1, Sequence.T2))
    patches = draw_patches(blurred(fixed.image, 8.0, 2.0), fixed.cranium / 2, 2000, 4.0)
    image = blurred(moving.image, 8.0, 2.0)
    pose = rigid(np.array([0.03, -0.02, 0.04]), np.zeros(3), np.array([1.0, -1, 1.5]))

    def likeness(step):
        stepped = pose @ rigid(step[:3] / ARM_MM, patches.center, step[3:])
        return patches.likeness(image, stepped)[0]

    differences = np.array([(likeness(step) - likeness(-step)) / 0.1 for step in 0.05 * np.eye(6)])
    error = patches.likeness(image, pose)[1] - differences
    assert np.linalg.norm(error) < 0.1 * np.linalg.norm(differences)


def itk_image(volume):
    image = sitk.GetImageFromArray(volume.voxels.T.astype(np.float32))
    image.SetSpacing(volume.grid.spacing.tolist())
    image.SetDirection((volume.affine[:3, :3] / volume.grid.spacing).ravel().tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    return image


def itk_pose(fixed, moving, brain):
    """By mutual information within the brain."""
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(itk_image(brain) > 0)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.15, seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2, 0.01, 100, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([2, 1])
    method.SetSmoothingSigmasPerLevel([3, 0])
    method.SetInitialTransform(transform := sitk.Euler3DTransform())
    method.Execute(itk_image(fixed), itk_image(moving))
    pose = np.eye(4)
    pose[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    pose[:3, 3] = transform.GetTranslation()
    return pose


@pytest.mark.parametrize(
    "names", [("dbs01_t1c", "dbs01_t2"), ("msl03_t1", "msl03_flair"), ("msl12_flair", "msl12_t2")]
)
def test_real_heads_are_registered_as_simpleitk_does(data, names):
    fixed, moving, brain = (
        read_volume(data / "heads" / f"{name}.nii.gz").volume
        for name in (*names, f"{names[0]}_brain")
    )
    head = head_of(fixed)
    ours = register(head, head_of(moving)).pose
    assert mean_shift_mm(np.linalg.solve(itk_pose(fixed, moving, brain), ours), head.cranium) < 1
