import numpy as np
import pytest

from genunet.evaluation.overlap import dice
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region, Tissue
from genunet.imaging.resampling import with_spacing
from genunet.imaging.volume import Volume
from genunet.pipeline.description import judge
from genunet.preprocessing.checks import Quality
from genunet.preprocessing.prepare import Prepared
from genunet.segmentation.flips import average_over_flips
from genunet.segmentation.outline import outline
from genunet.segmentation.support import assessable_regions
from genunet.segmentation.uncertainty import sureness

BRAIN = Volume(np.ones((64, 64, 64), bool), np.eye(4))
TUMOR = (np.s_[4:34, 4:34, 4:34], Tissue.EDEMA, 0.99)


def probabilities(*blobs):
    maps = np.zeros((64, 64, 64, 4), np.float32)
    for box, tissue, probability in blobs:
        maps[box] = 0
        maps[(*box, tissue)] = probability
    maps[..., 0] = 1 - maps.sum(3)
    return Volume(maps, np.eye(4))


@pytest.mark.parametrize(
    ("side", "tissue", "probability", "kept"),
    [
        (2, Tissue.EDEMA, 0.99, False),
        (2, Tissue.ENHANCING, 0.99, False),
        (4, Tissue.ENHANCING, 0.6, False),
        (4, Tissue.ENHANCING, 0.95, True),
        (7, Tissue.ENHANCING, 0.6, True),
        (7, Tissue.EDEMA, 0.55, False),
        (7, Tissue.EDEMA, 0.95, True),
        (10, Tissue.EDEMA, 0.55, True),
    ],
)
def test_specks_go_and_second_lesions_stay(side, tissue, probability, kept):
    second = (slice(45, 45 + side),) * 3
    found = outline(probabilities(TUMOR, (second, tissue, probability)), BRAIN, BRAIN.grid)
    assert np.count_nonzero(found.labels.voxels) == 30**3 + kept * side**3
    assert found.removed_mm3 == (() if kept else (side**3,))


@pytest.mark.parametrize(
    ("side", "tissue", "probability", "becomes"),
    [
        (6, Tissue.ENHANCING, 0.85, Tissue.EDEMA),
        (6, Tissue.CORE, 0.85, Tissue.EDEMA),
        (7, Tissue.ENHANCING, 0.55, Tissue.ENHANCING),
        (2, Tissue.ENHANCING, 0.95, Tissue.ENHANCING),
        (2, Tissue.CORE, 0.95, Tissue.CORE),
    ],
)
def test_a_part_that_is_both_small_and_unsure_joins_the_edema(side, tissue, probability, becomes):
    part = (slice(10, 10 + side),) * 3
    found = outline(probabilities(TUMOR, (part, tissue, probability)), BRAIN, BRAIN.grid)
    assert set(found.labels.voxels[part].flat) == {becomes}
    assert np.count_nonzero(found.labels.voxels) == 30**3


@pytest.mark.parametrize("sequences", ["t1ce", "t1ce flair"])
def test_doubtful_enhancement_stays_core_and_is_told(sequences):
    spot = np.s_[10:16, 10:16, 10:16]
    maps = probabilities((TUMOR[0], Tissue.CORE, 0.99), (spot, Tissue.ENHANCING, 0.7))
    regions = assessable_regions([Sequence(name) for name in sequences.split()])
    found = outline(maps, BRAIN, BRAIN.grid, regions)
    assert set(found.labels.voxels[TUMOR[0]].flat) == {Tissue.CORE}
    prepared = Prepared(BRAIN, BRAIN, BRAIN.grid, dict.fromkeys(Sequence), Quality([]), {})
    assert (
        "0.2 mL of doubtful enhancement is not counted as such" in judge(prepared, found, True)[2]
    )


def test_no_tumor_is_a_confident_answer():
    found = outline(probabilities(), BRAIN, BRAIN.grid)
    assert not found.labels.voxels.any()
    assert found.sureness == dict.fromkeys(Region, 1.0)


def test_a_tumor_that_is_nearly_found_lowers_the_confidence():
    found = outline(probabilities((*TUMOR[:2], 0.4)), BRAIN, BRAIN.grid)
    assert not found.labels.voxels.any()
    assert found.sureness[Region.WHOLE_TUMOR] < 0.1


@pytest.mark.parametrize("spacing", [0.5, 2.0])
def test_volume_is_kept_on_another_grid(spacing):
    grid = with_spacing(BRAIN.grid, spacing)
    labels = outline(probabilities(TUMOR), BRAIN, grid).labels
    assert labels.grid.matches(grid)
    assert np.count_nonzero(labels.voxels) * spacing**3 == pytest.approx(30**3, rel=0.01)


@pytest.mark.parametrize(
    ("sequences", "values"),
    [("flair t1", {0, Tissue.UNDIVIDED}), ("t1ce", {0, 3}), ("t1ce t2", {0, 2, 3})],
)
def test_only_what_the_sequences_show_is_labelled(sequences, values):
    maps = probabilities(TUMOR, (np.s_[10:20, 10:20, 10:20], Tissue.ENHANCING, 0.9))
    regions = assessable_regions([Sequence(name) for name in sequences.split()])
    assert set(np.unique(outline(maps, BRAIN, BRAIN.grid, regions).labels.voxels)) == values


def test_sureness_is_the_dice_of_the_extreme_outlines():
    probability = np.random.default_rng(0).beta(0.2, 0.2, (40, 40, 40))
    wanted = dice(probability > 0.95, probability > 0.05)
    assert sureness(probability, 1.0) == pytest.approx(wanted, abs=0.002)


def test_flips_are_undone():
    image = np.random.default_rng(0).random((4, 3, 5, 7), np.float32)
    np.testing.assert_allclose(
        average_over_flips(np.sqrt(image), np.sqrt, image), np.sqrt(image), rtol=1e-5
    )
