import json
from dataclasses import asdict
from itertools import permutations, product

import numpy as np
import pytest
from phantoms import phantom
from scipy.spatial.transform import Rotation

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region, Tissue
from genunet.imaging.volume import Volume
from genunet.measurement.lesions import find_lesions, total_volumes_ml


@pytest.fixture(scope="module")
def brain():
    """An ellipsoid of 136 x 168 x 124 mm around the world's origin, in voxels of 2 mm."""
    t1 = phantom(0, spacing_mm=2.0).exam.volumes[Sequence.T1]
    return Volume(t1.voxels > 0, t1.affine)


def balls(brain, *specs):
    world = brain.grid.to_world(np.moveaxis(np.indices(brain.grid.shape), 0, -1))
    labels = np.zeros(brain.grid.shape, np.uint8)
    for center, radius, tissue in specs:
        labels[np.linalg.norm(world - center, axis=-1) <= radius] = tissue
    return Volume(labels, brain.affine)


def test_each_lesion_has_its_own_volumes_center_side_and_position(brain):
    labels = balls(
        brain,
        ((-30, -40, -24), 10, Tissue.EDEMA),
        ((30, 40, 10), 18, Tissue.EDEMA),
        ((30, 40, 10), 8, Tissue.ENHANCING),
    )
    large, small = find_lesions(labels, brain)
    assert large.volumes_ml == pytest.approx(
        {"whole_tumor": 24.4, "tumor_core": 2.14, "enhancing": 2.14}, rel=0.06
    )
    assert small.volumes_ml["enhancing"] == 0
    assert small.diameters["enhancing"] is None
    assert (large.center_mm, small.center_mm) == ((30, 40, 10), (-30, -40, -24))
    assert (large.side, small.side) == ("right", "left")
    assert (large.position.right_mm, small.position.right_mm) == pytest.approx((30, -30), abs=2)
    assert large.position.words.startswith("anterior")
    assert small.position.words == "posterior, inferior"


@pytest.mark.parametrize(
    ("x", "radius", "side"),
    [(0, 4, "midline"), (0, 20, "both"), (6, 20, "both"), (14, 20, "right"), (-8, 4, "left")],
)
def test_the_rule_for_side(brain, x, radius, side):
    assert find_lesions(balls(brain, ((x, 0, 0), radius, 2)), brain)[0].side == side


def test_a_mask_that_is_no_brain_gives_no_side(brain):
    labels = balls(brain, ((30, 0, 0), 9, 2))
    for mask in (balls(brain, ((0, 0, 0), 60, 1)), balls(brain, ((0, 0, 0), 3, 1)), balls(brain)):
        (lesion,) = find_lesions(labels, mask)
        assert (lesion.side, lesion.position) == (None, None)


def test_what_is_not_assessable_is_none_and_never_zero(brain):
    undivided = balls(brain, ((30, 0, 0), 10, Tissue.UNDIVIDED))
    (lesion,) = find_lesions(undivided, brain, [Region.WHOLE_TUMOR])
    ml = np.count_nonzero(undivided.voxels) * 8 / 1000
    assert lesion.volumes_ml == {"whole_tumor": ml, "tumor_core": None, "enhancing": None}
    assert total_volumes_ml(undivided, [Region.WHOLE_TUMOR]) == lesion.volumes_ml
    assert lesion.diameters["enhancing"] is None

    core = balls(brain, ((30, 0, 0), 10, Tissue.ENHANCING))
    (lesion,) = find_lesions(core, brain, [Region.TUMOR_CORE, Region.ENHANCING])
    assert lesion.volumes_ml == {"whole_tumor": None, "tumor_core": ml, "enhancing": ml}
    assert lesion.diameters["whole_tumor"] is None
    assert lesion.diameters["enhancing"].longest_mm == pytest.approx(20, abs=2)


def test_no_tumor(brain):
    assert find_lesions(balls(brain), brain) == []
    assert set(total_volumes_ml(balls(brain)).values()) == {0}


@pytest.mark.parametrize("degrees", [0, 17])
def test_all_48_axis_orders_give_the_same_json(brain, degrees):
    # Balls have many diameters of one length, and twins have one volume: ties must break alike.
    labels = balls(brain, ((30, 20, 0), 12, 3), ((-30, 20, 0), 12, 3), ((1, -41, 9), 9, 2))
    move = np.eye(4)
    move[:3, :3] = Rotation.from_rotvec([degrees, 0, degrees], degrees=True).as_matrix()
    move[:3, 3] = (101.3, -7.7, 55.1)

    def stored(volume, order, flips):
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[:, order] * flips
        turned = Volume(volume.voxels, move @ volume.affine).oriented_like(affine)
        return Volume(turned.voxels, turned.affine.astype(np.float32).astype(float))

    answers = set()
    for axes in product(permutations(range(3)), product((1, -1), repeat=3)):
        lesions = find_lesions(stored(labels, *axes), stored(brain, *axes))
        answers.add(json.dumps([asdict(lesion) for lesion in lesions], allow_nan=False))
    assert len(answers) == 1
    assert {lesion["side"] for lesion in json.loads(answers.pop())} == {"left", "right", "both"}


def test_thousands_of_pieces_are_each_measured(brain):
    labels = np.zeros(brain.grid.shape, np.uint8)
    labels[::6, ::6, ::8] = Tissue.EDEMA
    lesions = find_lesions(Volume(labels, brain.affine), brain)
    assert len(lesions) == np.count_nonzero(labels) > 2000
    assert {lesion.diameters["whole_tumor"].longest_mm for lesion in lesions} == {2}
