import numpy as np
import pytest
import torch
from scipy import ndimage

from genunet.networks.layers import Lattice
from genunet.networks.network import BranchOutputs, Outputs
from genunet.training.loss import SMOOTHING_VOXELS, ExpLogLoss, boundaries
from genunet.training.settings import PRESETS, Loss

COUNTS = np.array([9000.0, 100, 700, 200])
PAPER = Loss(**PRESETS["paper"]["loss"])


def shares(seed, batch=4):
    """(sample, tissue, 8, 8, 8), summing to 1 over the tissues."""
    return np.moveaxis(np.random.default_rng(seed).dirichlet([1] * 4, (batch, 8, 8, 8)), -1, 1)


def one_hot(labels):
    return np.moveaxis(np.eye(4)[labels], -1, 1)


def loss_of(settings, found, wanted):
    tensors = (torch.tensor(array, dtype=torch.float32) for array in (found, wanted))
    return ExpLogLoss(settings, COUNTS)(*tensors).item()


def dice(found, wanted):
    return (2 * (found * wanted).sum() + SMOOTHING_VOXELS) / (
        found.sum() + wanted.sum() + SMOOTHING_VOXELS
    )


def formula_8(found, wanted, cross):
    by_class = [(-np.log(dice(found[:, i], wanted[:, i]))) ** 0.3 for i in range(4)]
    return 0.8 * np.mean(by_class) + 0.2 * cross


def formula_10(found, labels):
    true_class = np.take_along_axis(found, labels[:, None], 1)[:, 0]
    return np.mean(np.sqrt(COUNTS.sum() / COUNTS[labels]) * (-np.log(true_class)) ** 0.3)


def test_the_paper_preset_is_formulas_8_to_10():
    found, labels = shares(0), shares(1).argmax(1)
    expected = formula_8(found, one_hot(labels), formula_10(found, labels))
    assert loss_of(PAPER, found, one_hot(labels)) == pytest.approx(expected, rel=1e-4)


def test_soft_labels_mix_the_cross_entropies_of_their_parts():
    found, first, second = shares(0), shares(1).argmax(1), shares(2).argmax(1)
    mixed = 0.3 * one_hot(first) + 0.7 * one_hot(second)
    cross = 0.3 * formula_10(found, first) + 0.7 * formula_10(found, second)
    assert loss_of(PAPER, found, mixed) == pytest.approx(formula_8(found, mixed, cross), rel=1e-4)


def test_the_default_scores_regions_in_pairs_of_samples():
    found, wanted = shares(0), shares(1)
    scores = [
        dice(found[pair, region].sum(1), wanted[pair, region].sum(1))
        for pair in (slice(0, 2), slice(2, 4))
        for region in ([1, 2, 3], [1, 3], [3])
    ]
    expected = 0.8 * np.mean((-np.log(scores)) ** 0.3) - (wanted * np.log(found)).sum(1).mean()
    assert loss_of(Loss(), found, wanted) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("settings", [Loss(), PAPER])
@pytest.mark.parametrize("labels", [shares(1).argmax(1), np.zeros((4, 8, 8, 8), int)])
def test_gradients_are_finite_at_the_best_and_the_worst_score(settings, labels):
    wanted, losses = torch.tensor(one_hot(labels), dtype=torch.float32), []
    for answer in (wanted, wanted.roll(1, 1)):
        found = answer.clone().requires_grad_()
        losses.append(ExpLogLoss(settings, COUNTS)(found, wanted))
        losses[-1].backward()
        assert found.grad.isfinite().all()
    assert 0 <= losses[0] < 0.1 * losses[1] < np.inf


def test_deep_supervision_weighs_each_answer_against_its_own_lattice():
    weights = Loss(head_weight=0.2, branch_weight=0.3, fusion_weight=0.5, kl_weight=0.7)
    loss, kl, penalty = ExpLogLoss(weights, COUNTS), torch.tensor(2.0), torch.tensor(3.0)
    target, deepest, *others = (torch.tensor(shares(s), dtype=torch.float32) for s in range(7))
    truth, first, second, own, fused, redrawn = (t[..., 1::2, ::2, 1::2] for t in (target, *others))
    branch = BranchOutputs(own, fused, None, None, redrawn, kl)
    outputs = Outputs(deepest, [first, second], branch, {"extra": penalty})
    parts = [(0.2, first), (0.2, second), (0.3, own), (0.5, fused), (0.3, redrawn)]
    expected = loss(deepest, target) + sum(w * loss(p, truth, 1 / 8) for w, p in parts)
    found = loss.of_all(outputs, target, Lattice((2, 2, 2), (1, 0, 1)))
    torch.testing.assert_close(found, expected + 0.3 * 0.7 * kl + penalty)


@pytest.mark.parametrize("settings", [Loss(), PAPER])
def test_a_voxel_that_touches_another_tissue_counts_as_several(settings):
    labels = np.zeros((1, 8, 8, 8), int)
    labels[0, :4, 1:6, 2:], labels[0, 1:3, 2:4, 4:7] = 2, 3
    touching = ndimage.maximum_filter(labels, 3) != ndimage.minimum_filter(labels, 3)
    arrays = shares(0, batch=1), one_hot(labels)
    repeated = (np.repeat(a.reshape(1, 4, -1), 1 + 3 * touching.ravel(), 2) for a in arrays)
    found, target = (torch.tensor(array, dtype=torch.float32) for array in arrays)
    loss = ExpLogLoss(settings.model_copy(update={"boundary_weight": 3}), COUNTS)
    weighted = loss.of_all(Outputs(found), target, Lattice((1, 1, 1), (0, 0, 0)))
    assert weighted.item() == pytest.approx(loss_of(settings, *repeated), rel=1e-4)


def test_evenly_mixed_labels_have_no_boundary():
    mixed = torch.tensor([0.25, 0.0, 0.75, 0.0]).view(1, 4, 1, 1, 1).expand(1, 4, 5, 5, 5)
    assert not boundaries(mixed).any()
