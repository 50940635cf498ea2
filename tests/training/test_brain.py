import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from phantoms import phantom, save, write_case
from scipy import ndimage

from genunet.errors import InputError, UsageError
from genunet.evaluation.overlap import dice
from genunet.networks.brain import BrainNet, _blocks_as_channels
from genunet.runtime.brain_model import BrainModel
from genunet.sources.layouts import find_exams
from genunet.training.brain import fields
from genunet.training.brain.fitting import Checkpoint, Learner
from genunet.training.brain.heads import Donor, head_files, read_donor, read_head
from genunet.training.brain.implants import with_brain, with_surface_tumor
from genunet.training.brain.run import train
from genunet.training.brain.samples import Samples
from genunet.training.brain.scanner import Scanner


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_case(folder / "brats" / "BraTS2021_00000")
    brain = phantom(1, tumor_mm=None, spacing_mm=2.0).exam.reference
    voxels = np.pad(brain.voxels, 8)
    away_mm = ndimage.distance_transform_edt(voxels == 0, 2)
    head = np.select([away_mm == 0, away_mm < 7, away_mm < 13], [voxels, 40, 800]).astype(np.int16)
    for name in ("first_t1c", "second_t2"):
        save(folder / "heads" / f"{name}.nii.gz", head, brain.affine)
        save(folder / "heads" / f"{name}_brain.nii.gz", (voxels > 0).astype(np.uint8), brain.affine)
    return folder


@pytest.fixture(scope="module")
def head(folder):
    return read_head(*head_files(folder / "heads")[0])


@pytest.fixture(scope="module")
def donor(folder):
    return read_donor(find_exams([folder / "brats"])[0])


def test_the_stem_packs_each_block_into_channels():
    image = torch.rand(2, 1, 4, 6, 8)
    packed = _blocks_as_channels(image)
    for channel, (i, j, k) in enumerate(np.ndindex(2, 2, 2)):
        assert torch.equal(packed[:, channel], image[:, 0, i::2, j::2, k::2])


def test_look_up_and_blur_agree_with_scipy():
    rng = np.random.default_rng(0)
    voxels = rng.random((20, 22, 24), np.float32)
    places = rng.uniform(-2, 25, (5, 6, 7, 3)).astype(np.float32)
    found = fields.look_up(torch.from_numpy(voxels)[None], torch.from_numpy(places))[0]
    expected = ndimage.map_coordinates(voxels, places.T, order=1, mode="grid-constant").T
    np.testing.assert_allclose(found, expected, atol=1e-5)
    inner = np.s_[7:-7, 7:-7, 7:-7]
    blurred = fields.blur(torch.from_numpy(voxels), 1.5)
    np.testing.assert_allclose(blurred[inner], ndimage.gaussian_filter(voxels, 1.5)[inner], 1e-3)


def test_a_brain_of_another_shape_fills_the_mask_and_leaves_the_skull(head):
    box = torch.zeros(70, 70, 70)
    box[10:55, 5:65, 20:60] = 1
    donor = Donor(dict.fromkeys(("t1", "t1ce"), 5 * box), box, box)
    changed = with_brain(head, donor, np.random.default_rng(0)).image
    assert dice((changed > 2).numpy(), (head.brain > 0.5).numpy()) > 0.93
    outside = ~ndimage.binary_dilation(head.brain.numpy() > 0)
    assert np.array_equal(changed.numpy()[outside], head.image.numpy()[outside])


@pytest.mark.parametrize("seed", range(3))
def test_a_surface_tumor_touches_the_edge_of_the_mask_from_inside(head, donor, seed):
    changed, tumor = with_surface_tumor(head, donor, np.random.default_rng(seed))
    depth = ndimage.distance_transform_edt(head.brain.numpy() > 0.5)
    assert depth[tumor.numpy() > 0.5].min() == 1
    assert (changed.image != head.image)[tumor > 0.5].float().mean() > 0.9


def test_a_pose_moves_the_image_and_its_mask_together(head):
    scanner = Scanner(np.random.default_rng(0))
    marked = type(head)("", "t1", 5 * head.brain, head.brain)
    for _ in range(5):
        image, brain, _ = scanner.pose(marked, (48, 64, 48))
        assert dice((image > 2.5).numpy(), (brain > 0.5).numpy()) > 0.99


def test_batches_are_seeded_and_in_range(head, donor):
    first, second = (Samples([head], [donor], np.random.default_rng(3)) for _ in range(2))
    assert all(map(torch.equal, first.batch(), second.batch()))
    for _ in range(40):
        image, target = first.scanner(head, (32, 48, 32))
        assert 0 <= image.min() <= image.max() < 4
        assert 0 <= target.min() <= target.max() < 1.001


def test_steps_move_every_weight_and_lower_the_loss():
    torch.manual_seed(0)
    network = BrainNet()
    before = [weight.detach().clone() for weight in network.parameters()]
    # Not 32 deep: oneDNN's bf16 gradient reads stray memory for a map that is 2 voxels deep.
    learner, target = Learner(network), torch.zeros(2, 1, 48, 32, 32)
    target[..., 8:20, 6:26, 10:] = 1
    losses = [learner.step(target + 0.1 * torch.randn_like(target), target, 0.1) for _ in range(8)]
    assert losses[-1] < 0.7 * losses[0]
    assert not any(map(torch.equal, before, network.parameters()))


def test_the_command_resumes_and_writes_a_model_that_runs_like_torch(folder, tmp_path):
    torch.manual_seed(0)
    Checkpoint(steps=1000, seconds=59.9).write(tmp_path / "checkpoint.safetensors")
    arguments = [folder / "heads", folder / "brats", "-o", tmp_path, "--hold-out", "second"]
    command = [sys.executable, "-m", "genunet.training.brain", *arguments, "--minutes", "1"]
    subprocess.run(command, check=True)
    description = json.loads((tmp_path / "model" / "model.json").read_bytes())
    assert description["training"]["subjects"] == ["first"]
    assert list(description["held_out_dice"]) == ["second_t2"]
    state = Checkpoint.read(tmp_path / "checkpoint.safetensors")
    assert description["training"]["steps"] == state.steps > 1000
    image = torch.rand(32, 48, 64)
    expected = state.network.eval()(image.permute(2, 1, 0)[None, None]).sigmoid()[0, 0]
    answer = BrainModel(tmp_path / "model", bf16=False).predict(image.numpy())
    np.testing.assert_allclose(answer.T, expected.detach(), atol=1e-3)
    with pytest.raises(UsageError, match="other data"):
        train(folder / "heads", folder / "brats", tmp_path, 1, {"first"}, 0, print)


@pytest.mark.parametrize(
    ("heads", "hold_out", "error", "cause"),
    [
        ("brats", set(), InputError, "no brain masks"),
        ("heads", {"third"}, UsageError, "no subject third"),
        ("heads", {"first", "second"}, UsageError, "none to train on"),
    ],
)
def test_a_wrong_call_is_refused_before_training(folder, tmp_path, heads, hold_out, error, cause):
    with pytest.raises(error, match=cause):
        train(folder / heads, folder / "brats", tmp_path / "run", 1, hold_out, 0, print)
    assert not (tmp_path / "run").exists()
