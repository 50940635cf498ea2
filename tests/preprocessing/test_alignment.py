import subprocess
import sys
from itertools import permutations, product

import numpy as np
import pytest
from nibabel import orientations
from phantoms import phantom
from scipy.spatial.transform import Rotation

from genunet.imaging.exam import Sequence
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Grid, Volume
from genunet.preprocessing.alignment import FAILED_BELOW, FLAG_BELOW, align
from genunet.preprocessing.foreground import find_foreground
from genunet.sources.layouts import find_exams
from genunet.sources.volume_files import read_volume

IN_THE_HEAD = np.array([[*point, 1] for point in product((-30, 30), repeat=3)]).T
MIRROR = np.diag([-1.0, 1, 1, 1])


def drawn(sequence, seed=0):
    return phantom(seed, spacing_mm=2.0).exam.volumes[Sequence(sequence)]


def aligned(fixed, moving):
    volumes = {Sequence.T1CE: fixed, Sequence.T2: moving}
    return align_all(volumes)[Sequence.T2]


def align_all(volumes):
    return align({s: find_foreground(v, s.display) for s, v in volumes.items()}, Sequence.T1CE)


def motion(seed, degrees=20, mm=15):
    axis, way = (v / np.linalg.norm(v) for v in np.random.default_rng(seed).normal(size=(2, 3)))
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees * axis, degrees=True).as_matrix()
    matrix[:3, 3] = mm * way
    return matrix


def off_mm(matrix):
    return np.linalg.norm(matrix @ IN_THE_HEAD - IN_THE_HEAD, axis=0).mean()


def by_header(volume, matrix):
    return Volume(volume.voxels, matrix @ volume.affine)


def resampled(volume, matrix):
    return resample(by_header(volume, matrix), volume.grid)


def masked_afterwards(volume, matrix):
    """The outline stays full and in place, and only what is inside it moves."""
    brain = volume.voxels != 0
    filled = np.where(brain, volume.voxels, volume.voxels[brain].mean())
    voxels = resampled(Volume(filled, volume.affine), matrix).voxels
    return Volume(np.maximum(voxels, 20) * brain, volume.affine)


def z_scored(volume):
    brain = volume.voxels != 0
    values = volume.voxels[brain]
    return Volume((volume.voxels - values.mean()) / values.std() * brain, volume.affine)


def thick(volume, axis):
    steps = np.where(np.arange(3) == axis, 3, 1)
    shape = tuple((volume.grid.shape // steps).tolist())
    return resample(volume, Grid(shape, volume.affine @ np.diag([*steps, 1])))


def shaded_and_noisy(volume):
    shading = np.exp(np.linspace(-0.6, 0.6, volume.voxels.shape[1]))[:, None]
    real, imaginary = np.random.default_rng(0).normal(0, 25, (2, *volume.voxels.shape))
    return Volume(np.hypot(volume.voxels * shading + real, imaginary), volume.affine)


def another_head():
    """Of other proportions, since all drawn heads have the very same ventricles and nuclei."""
    volume = phantom(1, (-20, -30, 10), 2.0).exam.volumes[Sequence.T2]
    return by_header(volume, np.diag([1.08, 0.92, 1.05, 1]))


def slab(volume):
    return volume.crop(np.s_[0 : len(volume.voxels), 0 : volume.voxels.shape[1], 36:60])


@pytest.mark.parametrize("change", [lambda volume: volume, z_scored])
def test_an_aligned_exam_is_left_exactly_as_it_is(change):
    alignments = align_all({s: change(drawn(s)) for s in Sequence})
    assert list(alignments) == [Sequence.T1, Sequence.T2, Sequence.FLAIR]
    for alignment in alignments.values():
        assert not alignment.moved
        assert np.array_equal(alignment.transform, np.eye(4))
        assert alignment.shift_mm < 0.5
        assert alignment.score > FLAG_BELOW


def test_a_lone_sequence_needs_nothing():
    assert align_all({Sequence.T1CE: drawn("t1ce")}) == {}


@pytest.mark.parametrize("move", [by_header, resampled, masked_afterwards])
@pytest.mark.parametrize(("seed", "sequence"), list(enumerate(["t1", "t2", "flair"])))
def test_a_moved_sequence_is_put_back(move, seed, sequence):
    alignment = aligned(drawn("t1ce"), move(drawn(sequence), motion(seed)))
    assert alignment.moved
    assert off_mm(alignment.transform @ motion(seed)) < 0.5
    assert alignment.shift_mm == pytest.approx(off_mm(motion(seed)), rel=0.15)
    assert alignment.score > FLAG_BELOW


@pytest.mark.parametrize("change", [z_scored, shaded_and_noisy, slab, lambda v: thick(v, 0)])
def test_unlike_scans_in_far_apart_frames_are_registered(change):
    far = motion(3, mm=400)
    alignment = aligned(thick(drawn("t1ce"), 2), by_header(change(drawn("t2")), far))
    assert off_mm(alignment.transform @ far) < 1
    assert alignment.score > FLAG_BELOW


@pytest.mark.parametrize("change", [lambda volume: volume, z_scored])
@pytest.mark.parametrize(("mm", "flagged"), [(1.5, False), (4, True)])
def test_a_prepared_exam_keeps_and_reports_a_small_residual(change, mm, flagged):
    moving = masked_afterwards(drawn("t2"), motion(0, 0, mm))
    alignment = aligned(change(drawn("t1ce")), change(moving))
    assert not alignment.moved
    assert alignment.shift_mm == pytest.approx(mm, abs=0.3)
    assert alignment.score > FAILED_BELOW
    assert (alignment.score < FLAG_BELOW) == flagged


@pytest.mark.parametrize(
    ("move", "mm", "moved"),
    [
        (by_header, 0.2, False),
        (by_header, 1, True),
        (resampled, 3, True),
        (masked_afterwards, 7, True),
    ],
)
def test_other_small_shifts_are_undone_unless_negligible(move, mm, moved):
    alignment = aligned(drawn("t1ce"), move(drawn("t2"), motion(0, 0, mm)))
    assert alignment.moved == moved
    assert off_mm(alignment.transform @ motion(0, 0, mm)) < 0.3


def test_all_48_axis_orders_give_one_transform():
    moving = by_header(thick(drawn("t2"), 2), motion(0, 8, 5))
    expected = aligned(drawn("t1ce"), moving).transform

    def stored(volume, turn):
        affine = volume.affine @ orientations.inv_ornt_aff(turn, volume.voxels.shape)
        as_in_a_header = affine.astype(np.float32).astype(float)
        return Volume(orientations.apply_orientation(volume.voxels, turn), as_in_a_header)

    for axes, ways in product(permutations(range(3)), product((1, -1), repeat=3)):
        turn = np.array([axes, ways]).T
        transform = aligned(stored(drawn("t1ce"), turn), stored(moving, turn)).transform
        assert off_mm(np.linalg.solve(expected, transform)) < 0.01


@pytest.mark.parametrize(
    "wrong",
    [
        another_head,
        lambda: by_header(drawn("t2"), MIRROR),
        lambda: masked_afterwards(drawn("t2"), MIRROR),
        lambda: by_header(drawn("t2"), np.diag([1.0, -1, -1, 1])),
        lambda: Volume(np.random.default_rng(0).random((60, 60, 60)), drawn("t2").affine),
    ],
    ids=["other head", "mirrored", "mirrored inside", "upside down", "noise"],
)
@pytest.mark.filterwarnings("error")
def test_what_does_not_match_fails_in_either_role(wrong):
    assert aligned(drawn("t1ce"), wrong()).score < FAILED_BELOW
    assert aligned(wrong(), drawn("t1ce")).score < FAILED_BELOW


def test_a_prepared_exam_needs_no_heavy_import():
    code = """
import sys
from genunet.pipeline.description import describe
from genunet.preprocessing.prepare import prepare
from genunet.segmentation.outline import Outline
from genunet.sources.synthetic import draw_exam
case = draw_exam(spacing_mm=2.0)
assert describe("a", prepare(case.exam, 2.0), Outline(case.truth)).lesions
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.fft", "scipy.ndimage", "scipy.optimize", "SimpleITK"} & set(modules)


@pytest.fixture
def head(data):
    return lambda name: read_volume(data / "heads" / f"{name}.nii.gz").volume


def test_a_stripped_brain_is_registered_to_its_head(head):
    whole, brain = head("msl03_t2"), head("msl03_t2_brain").voxels > 0
    stripped = by_header(Volume(whole.voxels * brain, whole.affine), motion(0, mm=200))
    plain, mixed = (aligned(head("msl03_t1"), moving) for moving in (whole, stripped))
    assert off_mm(np.linalg.solve(plain.transform, mixed.transform @ motion(0, mm=200))) < 0.5
    assert min(plain.score, mixed.score) > FLAG_BELOW


def test_another_real_head_or_a_mirrored_one_fails(head):
    for wrong in (head("msl03_t2"), head("msl19_t1"), by_header(head("msl04_t2"), MIRROR)):
        assert aligned(head("msl04_t1"), wrong).score < FAILED_BELOW


@pytest.mark.parametrize("name", ["ixi201_t1", "msl19_t1", "robex01_t1", "msl12_t2"])
def test_a_mirror_image_of_the_same_contrast_fails_however_turned(head, name):
    turned = by_header(head(name), motion(1))
    assert aligned(turned, by_header(turned, MIRROR)).score < FAILED_BELOW


def test_brats_cases_as_distributed_stay_in_place(data):
    for case in find_exams([data / "original"]):
        alignments = align_all(case.read().volumes).values()
        assert [(a.moved, a.score > FAILED_BELOW) for a in alignments] == [(False, True)] * 3


def test_a_clinical_exam_s_brain_masks_meet(data):
    folder = data / "raw" / "tcga_fg_6692"
    names = dict(zip(Sequence, ("t1", "t1c", "t2", "fla"), strict=True))
    volumes = {s: read_volume(*folder.glob(f"exam/*_{n}.nii.gz")).volume for s, n in names.items()}
    masks = {s: read_volume(folder / f"brain_masks/{n}.nii.gz").volume for s, n in names.items()}
    target = masks[Sequence.T1CE]
    for sequence, alignment in align_all(volumes).items():
        carried = resample(by_header(masks[sequence], alignment.transform), target.grid)
        one, other = carried.voxels > 0.5, target.voxels > 0
        assert 2 * (one & other).sum() / (one.sum() + other.sum()) > 0.95
        assert alignment.score > FLAG_BELOW
