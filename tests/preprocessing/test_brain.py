import json
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from phantoms import phantom
from scipy import ndimage

from genunet.errors import InputError, UsageError
from genunet.evaluation.overlap import dice
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Volume
from genunet.preprocessing.brain import FLAG_BELOW, STOP_BELOW, extract_brain, extract_with
from genunet.preprocessing.brain_input import network_input
from genunet.runtime.brain_model import BUNDLED, BrainModel
from genunet.sources.layouts import find_exams
from genunet.sources.volume_files import read_volume

TWO_MM = np.diag([2.0, 2, 2, 1])


def mask_on(found, volume):
    return resample(found.probability, volume.grid).voxels > 0.5


def reordered(volume, order, ways):
    image = nib.Nifti1Image(volume.voxels, volume.affine).as_reoriented(np.c_[order, ways])
    return Volume(np.asarray(image.dataobj), image.affine)


@pytest.fixture(scope="module")
def drawn():
    """A phantom's T1ce inside dark bone, bright scalp and noisy air; and its brain."""
    brain = phantom(spacing_mm=2.0).exam.reference
    voxels = np.pad(brain.voxels, 8)
    away_mm = ndimage.distance_transform_edt(voxels == 0, 2)
    head = np.select([away_mm == 0, away_mm < 7, away_mm < 13], [voxels, 40, 800])
    head = ndimage.gaussian_filter(head.astype(np.float32), 0.5)
    head += np.random.default_rng(0).rayleigh(10, head.shape)
    return Volume(head, TWO_MM), voxels > 0


@pytest.fixture(scope="module")
def head(drawn):
    return drawn[0]


@pytest.fixture(scope="module")
def found(head):
    return extract_brain([head])


@pytest.mark.parametrize("bf16", [True, False])
def test_the_brain_of_a_drawn_head_is_found_and_trusted(drawn, bf16):
    head, brain = drawn
    found = extract_brain([head], bf16)
    assert dice(mask_on(found, head), brain) > 0.95
    assert FLAG_BELOW <= found.score <= 1


def test_a_tumor_at_the_surface_stays_inside():
    drawn = phantom(tumor_mm=(56, 10, 14), spacing_mm=2.0)
    mask = mask_on(extract_brain(list(drawn.exam.volumes.values())), drawn.truth)
    assert mask[drawn.truth.voxels > 0].mean() > 0.97


def test_all_48_axis_orders_give_the_network_one_input(head, found):
    slabs = Volume(head.voxels[..., ::3], TWO_MM @ np.diag([1, 1, 3, 1]))
    expected = network_input(slabs)
    for order, ways in product(permutations(range(3)), product((1, -1), repeat=3)):
        image = network_input(reordered(slabs, order, ways))
        assert image.grid.matches(expected.grid)
        assert np.array_equal(image.voxels, expected.voxels)
    turned = extract_brain([reordered(head, (2, 0, 1), (-1, 1, -1))])
    assert np.array_equal(mask_on(turned, head), mask_on(found, head))


def with_gaps(voxels):
    voxels = voxels.copy()
    voxels.flat[::9973], voxels.flat[5::99991], voxels.flat[7::99991] = np.nan, np.inf, -np.inf
    return voxels


@pytest.mark.parametrize(
    "change",
    [
        lambda v: v * 1e4,
        lambda v: v * 1e-6,
        lambda v: v.astype(np.uint16),
        lambda v: v + 5000,
        lambda v: (v - v.mean()) / v.std(),
        lambda v: np.where(v < 30, -32768, v).astype(np.int16),
        lambda v: np.where(v < 30, np.nan, v),
        with_gaps,
    ],
)
def test_how_intensities_are_stored_does_not_matter(head, found, change):
    changed = extract_brain([Volume(change(head.voxels), head.affine)])
    assert dice(mask_on(changed, head), mask_on(found, head)) > 0.99


def test_a_sequence_has_no_say_where_it_shows_nothing(head, found):
    width, length, height = head.voxels.shape
    slab = head.crop(np.s_[0:width, 0:length, height // 2 : height])
    for partial in (slab, resample(slab, head.grid)):
        together = extract_brain([partial, partial, head])
        assert dice(mask_on(together, head), mask_on(found, head)) > 0.98
        assert together.score >= FLAG_BELOW


@pytest.mark.parametrize(("shift_mm", "limit"), [(25, FLAG_BELOW), (1e5, STOP_BELOW)])
def test_sequences_that_are_not_aligned_are_not_trusted(head, shift_mm, limit):
    moved = Volume(head.voxels, nib.affines.from_matvec(TWO_MM[:3, :3], [shift_mm, 0, 0]))
    assert extract_brain([head, moved]).score < limit


def test_the_mask_is_one_piece_without_holes(head):
    class TwoBoxes:
        def predict(self, image):
            answer = np.zeros(image.shape, np.float32)
            answer[20:-20, 20:60, 20:60] = answer[40:-40, 70:75, 30:40] = 0.9
            answer[40:-40, 35:45, 35:45] = 0.1
            return answer

    mask = extract_with(TwoBoxes(), [head]).probability.voxels > 0.5
    (box,) = ndimage.find_objects(mask.astype(int))
    assert mask[box].all()
    assert mask[box].shape[1:] == (40, 40)


def no_heads():
    rng = np.random.default_rng(0)
    shape = (90, 100, 80)
    offsets = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) / 2
    cube, ball = np.abs(offsets).max(-1) < 28, np.linalg.norm(offsets, axis=-1) < 35
    air = rng.rayleigh(10, shape)
    return {
        "noise": rng.random(shape),
        "clouds": ndimage.gaussian_filter(rng.random(shape), 3),
        "cube": cube * 500.0,
        "noisy cube": cube * 500 + air,
        "noisy ball": ball * 500 + air,
        "zeros": np.zeros(shape),
        "constant": np.full(shape, 7, np.uint8),
        "not numbers": np.full(shape, np.nan),
        "tiny": rng.random((2, 2, 2)),
    }


@pytest.mark.parametrize("name", no_heads())
def test_what_is_no_head_fails_alone_or_among_heads(name, head):
    volume = Volume(no_heads()[name], TWO_MM)
    assert extract_brain([volume]).score < STOP_BELOW
    assert extract_brain([head, volume]).score < STOP_BELOW


def test_a_scan_far_wider_than_a_head_is_refused():
    noise = np.random.default_rng(0).random((90, 90, 90))
    with pytest.raises(InputError, match="spans 900 mm"):
        extract_brain([Volume(noise, np.diag([10.0, 10, 10, 1]))])


def test_threads_do_not_mix_their_answers(head):
    heads = [Volume(head.voxels[:, :, cut:], head.affine) for cut in (0, 3, 6, 30)]
    model = BrainModel(BUNDLED, bf16=True)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda volume: extract_with(model, [volume]), heads))
    for volume, found in zip(heads, together, strict=True):
        assert np.array_equal(found.probability.voxels, extract_brain([volume]).probability.voxels)


def test_a_damaged_graph_is_refused(head, tmp_path):
    shutil.copy(BUNDLED / "model.json", tmp_path)
    (tmp_path / "model.onnx").write_bytes((BUNDLED / "model.onnx").read_bytes()[:-1])
    with pytest.raises(UsageError, match="damaged"):
        extract_with(BrainModel(tmp_path, bf16=True), [head])


def test_it_runs_without_torch_and_loads_openvino_only_when_used():
    script = """
import sys, numpy as np
from genunet.preprocessing.brain import Volume, extract_brain
assert "openvino" not in sys.modules
extract_brain([Volume(np.random.rand(20, 20, 20), np.eye(4))])
assert "openvino" in sys.modules and "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_held_out_heads_score_as_the_model_says(data):
    description = json.loads((BUNDLED / "model.json").read_bytes())
    assert description["held_out_dice"]
    for name, stated in description["held_out_dice"].items():
        assert name.split("_")[0] not in description["training"]["subjects"]
        stem = data / "heads" / name.replace("t1ce", "t1c")
        head, brain = (
            read_volume(stem.with_name(stem.name + end)).volume
            for end in (".nii.gz", "_brain.nii.gz")
        )
        overlap = dice(mask_on(extract_brain([head]), head), brain.voxels > 0)
        assert overlap == pytest.approx(stated, abs=0.003)


@pytest.mark.parametrize("sequence", ["t1", "t1c", "t2", "fla"])
def test_each_sequence_of_a_clinical_exam_matches_hd_bet(data, sequence):
    folder = data / "raw" / "tcga_fg_6692"
    head = read_volume(next((folder / "exam").glob(f"*_{sequence}.nii.gz"))).volume
    brain = read_volume(folder / "brain_masks" / f"{sequence}.nii.gz").volume
    found = extract_brain([head])
    assert dice(mask_on(found, brain), brain.voxels > 0) >= 0.95
    assert found.score >= FLAG_BELOW


def test_a_real_stripped_exam_keeps_its_brain_and_tumor(data):
    files = find_exams([data / "original"])[0]
    exam, labels = files.read(), read_volume(files.labels[0]).volume
    found = extract_brain(list(exam.volumes.values()))
    assert dice(mask_on(found, exam.reference), exam.reference.voxels > 0) > 0.97
    assert mask_on(found, labels)[labels.voxels > 0].mean() > 0.995
    assert found.score >= FLAG_BELOW


def test_the_vendors_noise_volumes_fail(data, tmp_path):
    with zipfile.ZipFile(data / "dicom" / "vendors.zip") as archive:
        archive.extractall(tmp_path, [n for n in archive.namelist() if n.endswith(".nii.gz")])
    images = [nib.load(path) for path in tmp_path.rglob("*.nii.gz")]
    volumes = [Volume(image.get_fdata(), image.affine) for image in images if image.ndim == 3]
    assert volumes
    assert max(extract_brain([volume]).score for volume in volumes) < STOP_BELOW
