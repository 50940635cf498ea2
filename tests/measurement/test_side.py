"""Side and position on real brains. BraTS's atlas, in which they lie, is the reference."""

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from genunet.imaging.volume import Grid, Volume, bounding_box
from genunet.measurement.lesions import find_lesions

# From the brain's center along the atlas's axes: small lesions, largest first.
MARKS = [((14, 45, 5), 8, "right"), ((-14, -45, 10), 7, "left"), ((-40, 5, -15), 6, "left")]
CUBIC, THICK = np.eye(3) * 2, np.diag([-1.5, -1.5, 5.5])
SAGITTAL = np.array([[0, 0, -4], [-1.5, 0, 0], [0, -1.5, 0]])
OBLIQUE = Rotation.from_rotvec([15, -10, 20], degrees=True).as_matrix() * [2, 2, 3]


def load(path):
    image = nib.load(path)
    return Volume(np.asarray(image.dataobj), image.affine).canonical()


@pytest.fixture(scope="module")
def heads(validation):
    """Brains at 2 mm around the origin: 1 for brain, 2 for the marks."""
    found = []
    for path in sorted([*validation.rglob("*_t1.nii*"), *validation.rglob("*-t1n.nii*")]):
        t1 = load(path)
        voxels = (t1.voxels[::2, ::2, ::2] != 0).astype(np.uint8)
        affine = np.diag([2.0, 2, 2, 1])
        affine[:3, 3] = -2 * np.argwhere(voxels).mean(0)
        world = Grid(voxels.shape, affine).to_world(np.moveaxis(np.indices(voxels.shape), 0, -1))
        for center, radius, _ in MARKS:
            voxels[np.linalg.norm(world - center, axis=-1) < radius] = 2
        found.append(Volume(voxels, affine))
    assert len(found) == 14
    return found


def measure(head):
    labels = Volume((head.voxels == 2).astype(np.uint8), head.affine)
    return find_lesions(labels, Volume(head.voxels > 0, head.affine))


def scanned(head, matrix, shift, steps):
    """The head, moved in the scanner and sampled on another grid."""
    move, affine = np.eye(4), np.eye(4)
    move[:3, :3], move[:3, 3] = matrix, shift
    shape = (220 / np.linalg.norm(steps, axis=0)).astype(int)
    affine[:3, :3], affine[:3, 3] = steps, shift - steps @ shape / 2
    to_head = np.linalg.solve(move @ head.affine, affine)
    return Volume(ndimage.affine_transform(head.voxels, to_head, 0, tuple(shape), order=0), affine)


@pytest.mark.parametrize("steps", [CUBIC, THICK, SAGITTAL, OBLIQUE])
@pytest.mark.parametrize("mirror", [1, -1])
def test_shifted_rotated_and_mirrored_heads(heads, steps, mirror):
    rng = np.random.default_rng(abs(int(steps.sum() * 10 + mirror)))
    unsure = 0
    for head in heads:
        axis = rng.normal(size=3)
        turn = Rotation.from_rotvec(30 * axis / np.linalg.norm(axis), degrees=True).as_matrix()
        turn, shift = turn * [mirror, 1, 1], rng.uniform(-150, 150, 3)
        lesions = measure(scanned(head, turn, shift, steps))
        if lesions[0].side is None:
            unsure += 1
            continue
        for (center, _, side), straight in zip(MARKS, measure(head), strict=True):
            place = turn @ center + shift
            lesion = min(lesions, key=lambda one: np.linalg.norm(one.center_mm - place))
            assert lesion.side == (
                side if mirror == 1 else {"left": "right", "right": "left"}[side]
            )
            now, before = lesion.position, straight.position
            assert (now.right_mm * mirror, now.anterior_mm, now.superior_mm) == pytest.approx(
                (before.right_mm, before.anterior_mm, before.superior_mm), abs=5
            )
    assert unsure <= 1


def test_positions_follow_the_atlas(heads):
    for head in heads:
        for (center, _, side), lesion in zip(MARKS, measure(head), strict=True):
            found = lesion.position
            assert lesion.side == side
            assert (found.right_mm, found.anterior_mm) == pytest.approx(center[:2], abs=8)
            assert found.superior_mm == pytest.approx(center[2], abs=15)


@pytest.mark.parametrize(
    "rows",
    [(1, 0, 2), (2, 1, 0), (0, 2, 1), (1, 2, 0), (2, 0, 1), "LPS as RAS", "upside down"],
)
def test_a_header_that_misnames_its_axes_gives_no_side(heads, rows):
    flips = {"LPS as RAS": [-1, -1, 1, 1], "upside down": [-1, 1, -1, 1]}
    wrong = np.diag(flips[rows]) if rows in flips else np.eye(4)[[*rows, 3]]
    for head in heads:
        for lesion in measure(Volume(head.voxels, wrong @ head.affine)):
            assert (lesion.side, lesion.position) == (None, None)


def test_a_slab_has_no_position_and_never_the_wrong_side(heads):
    sides = []
    for head in heads:
        i, _, k = bounding_box(head.voxels == 2, margin=6)
        everything = tuple(slice(0, n) for n in head.grid.shape)
        lesions = measure(head.crop((*everything[:2], k)))
        assert [lesion.position for lesion in lesions] == [None] * 3
        sides.append(tuple(lesion.side for lesion in lesions))
        # Without its right third, a brain's center lies well inside the left hemisphere.
        lopsided = measure(head.crop((slice(0, i.stop - 6), *everything[1:])))
        assert [lesion.side for lesion in lopsided] == [None] * 3
    assert sides.count((None, None, "left")) >= 11  # only the third lies well to one side
    assert set(sides) <= {(None, None, "left"), (None, None, None)}


def test_a_clinical_glioma_is_right_frontal(data):
    folder = data / "raw/tcga_fg_6692/brats_space"
    t1ce, consensus = load(folder / "t1c.nii.gz"), load(folder / "consensus.nii.gz")
    labels = Volume(consensus.voxels.astype(np.uint8).clip(max=3), consensus.affine)
    lesions = find_lesions(labels, Volume(t1ce.voxels != 0, t1ce.affine))
    lesion = lesions[0]
    assert lesion.side == "right"
    assert lesion.position.words.startswith("anterior")
    for region, ml in (("whole_tumor", 30.2), ("enhancing", 6.8)):
        assert sum(one.volumes_ml[region] for one in lesions) == pytest.approx(ml, abs=0.06)
