import numpy as np
import pytest
from contourpy import contour_generator
from scipy import ndimage
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from genunet.imaging.labels import Tissue
from genunet.imaging.volume import Grid, Volume
from genunet.measurement.lesions import find_lesions

NO_BRAIN = Volume(np.zeros((8, 8, 8), bool), np.eye(4))


def diameters(voxels, affine, region="whole_tumor"):
    return find_lesions(Volume(voxels.astype(np.uint8), affine), NO_BRAIN)[0].diameters[region]


def centered(shape, matrix):
    affine = np.eye(4)
    affine[:3, :3] = matrix
    affine[:3, 3] = -matrix @ (np.array(shape) - 1) / 2
    return affine, Grid(shape, affine).to_world(np.moveaxis(np.indices(shape), 0, -1))


def turn(axes, *degrees):
    return Rotation.from_euler(axes, degrees, degrees=True).as_matrix()


@pytest.mark.parametrize(
    ("shape", "matrix", "tolerance"),
    [
        ((70, 70, 90), np.eye(3), 1),
        ((150, 90, 19), np.diag([0.45, 0.8, 5.5]), 1),
        ((90, 70, 45), np.array([[0, 0, -1.5], [0, -1, 0], [1, 0, 0]]), 1.5),
        ((90, 90, 45), turn("zx", 25, 3) * [0.8, 0.8, 2], 1),
        ((90, 90, 45), np.array([[0.8, 0, 0], [0, 0.8, 0.5], [0, 0, 2]]), 1),
    ],
    ids=["cubic", "thick", "sagittal", "oblique", "tilted gantry"],
)
def test_an_ellipsoid_gives_its_axial_axes_and_not_its_height(shape, matrix, tolerance):
    affine, world = centered(shape, matrix)
    inside = np.linalg.norm(world @ turn("zx", 35, 0) / [25, 12, 40], axis=-1) <= 1
    found = diameters(inside, affine)
    assert found.longest_mm == pytest.approx(50, abs=tolerance)
    assert found.perpendicular_mm == pytest.approx(24, abs=tolerance)
    ends = np.array([*found.longest_ends_mm, *found.perpendicular_ends_mm])
    on_surface = np.linalg.norm(ends @ turn("zx", 35, 0) / [25, 12, 40], axis=-1)
    assert on_surface == pytest.approx(1, abs=0.07)


def outlines(plane):
    """Of each island, by another library's contours. Just under a half joins corners."""
    islands, count = ndimage.label(plane, np.ones((3, 3)))
    for number in range(1, count + 1):
        image = np.pad(islands == number, 1).T.astype(float)
        yield [line - 1 for line in contour_generator(z=image).lines(0.5 - 1e-7)]


def longest_across(loops, direction):
    a, b = (np.concatenate([loop[part] for loop in loops]) for part in (np.s_[:-1], np.s_[1:]))
    ua, ub, best = a @ direction, b @ direction, 0
    for u in np.r_[ua - 1e-5, ua + 1e-5]:
        hit = (ua < u) != (ub < u)
        points = a[hit] + ((u - ua[hit]) / (ub - ua)[hit])[:, None] * (b - a)[hit]
        best = max(best, pdist(points).max(initial=0) if hit.any() else 0)
    return best


@pytest.mark.parametrize("seed", range(20))
def test_ragged_shapes_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(rng.normal(size=(26, 22, 5)), rng.uniform(0.5, 2))
    pieces = ndimage.label(noise > noise.std() / 2, np.ones((3, 3, 3)))[0]
    mask = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    matrix = turn("zyx", *rng.uniform(-20, 20, 3)) * rng.uniform(0.4, 3, 3)
    affine, _ = centered(mask.shape, matrix)
    found = diameters(mask, affine)
    islands = [
        (k, [loop @ matrix[:, :2].T for loop in loops])
        for k in range(5)
        for loops in outlines(mask[..., k])
    ]
    lengths = np.array([pdist(np.concatenate(loops)).max() for _, loops in islands])
    assert found.longest_mm == pytest.approx(lengths.max(), abs=0.06)

    ends = np.array([*found.longest_ends_mm, *found.perpendicular_ends_mm])
    longest, across = ends[1] - ends[0], ends[3] - ends[2]
    heights = Grid(mask.shape, affine).to_indices(ends)[:, 2]
    assert heights == pytest.approx(round(heights[0]), abs=0.03)
    assert np.linalg.norm([longest, across], axis=1) == pytest.approx(
        [found.longest_mm, found.perpendicular_mm], abs=0.07
    )
    assert longest @ across / found.longest_mm == pytest.approx(0, abs=0.03)
    there = np.array([k == round(heights[0]) for k, _ in islands])
    loops = islands[(lengths * there).argmax()][1]
    expected = longest_across(loops, longest / np.linalg.norm(longest))
    assert found.perpendicular_mm == pytest.approx(expected, abs=0.3)


def test_the_enhancing_lesion_spans_the_necrosis_that_it_surrounds():
    affine, world = centered((70, 70, 3), np.eye(3))
    radius = np.linalg.norm(world[..., :2], axis=-1)
    tissues = [Tissue.CORE, Tissue.ENHANCING, Tissue.EDEMA]
    labels = np.select([radius < 12, radius < 15, radius < 30], tissues)
    for region, size in (("enhancing", 30), ("whole_tumor", 60)):
        found = diameters(labels, affine, region)
        assert (found.longest_mm, found.perpendicular_mm) == pytest.approx((size, size), abs=1)


def test_separate_enhancing_foci_are_not_measured_as_one():
    labels = np.full((50, 50, 3), Tissue.CORE)
    labels[2:9, 4] = labels[44, 44] = labels[4, 44] = Tissue.ENHANCING
    found = diameters(labels, np.eye(4), "enhancing")
    assert (found.longest_mm, found.perpendicular_mm) == (7, 1)


def test_one_voxel_measures_its_own_size():
    found = diameters(np.ones((1, 1, 1)), np.diag([0.5, 2, 7, 1]))
    assert (found.longest_mm, found.perpendicular_mm) == (2, 0.5)
