import itertools

import numpy as np
import pytest
import torch
from scipy.special import expit
from torch.nn import functional

from genunet.networks.backbone import NestedNode
from genunet.networks.branch import InstanceNorm
from genunet.networks.config import NetworkConfig
from genunet.networks.fusion import WeightedFusion, fuse
from genunet.networks.layers import Lattice, SubvoxelHead, on_lattice


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize("stride", [1, 2])
def test_the_subvoxel_head_is_a_transposed_convolution(stride):
    head, features = SubvoxelHead(5, 3, stride), torch.randn(2, 5, 2, 3, 4)
    cell = (stride,) * 3
    kernel = head.linear.weight.reshape(3, *cell, 5).movedim(-1, 0)
    bias = head.linear.bias.reshape(3, *cell).repeat(1, 2, 3, 4)
    expected = functional.conv_transpose3d(features, kernel, stride=stride) + bias
    torch.testing.assert_close(head(features), expected)


@pytest.mark.parametrize("phase", list(itertools.product((0, 1), repeat=3)))
def test_a_phase_is_one_lattice_of_the_whole_answer(phase):
    head, features = SubvoxelHead(5, 3, 2), torch.randn(2, 5, 2, 3, 4)
    (i, j, k), lattice = phase, Lattice((2, 2, 2), phase)
    expected = head(features)[:, :, i::2, j::2, k::2]
    torch.testing.assert_close(head(features, lattice), expected)
    assert torch.equal(on_lattice(head(features), lattice), expected)


@pytest.mark.parametrize("side", [4, 5])
def test_a_nested_node_convolves_its_row_joined_with_the_enlarged_node_below(side):
    node = NestedNode(5, 4, 6).eval()
    row = [torch.randn(1, width, side, side, side) for width in (2, 3)]
    below = torch.randn(1, 4, *[(side + 1) // 2] * 3)
    enlarged = torch.kron(below, torch.ones(2, 2, 2))[..., :side, :side, :side]
    kernel = torch.cat([node.from_row.weight, node.from_below.weight], 1)
    expected = node.refine(functional.conv3d(torch.cat([*row, enlarged], 1), kernel))
    torch.testing.assert_close(node(row, below), expected)


def test_the_branch_normalizes_each_sample_and_channel_alone():
    maps = torch.randn(2, 3, 4, 4, 4) * 5 + 2
    torch.testing.assert_close(InstanceNorm(3)(maps), functional.instance_norm(maps))


def test_fusion_weighs_the_two_answers_voxel_by_voxel():
    config = NetworkConfig(widths=(5,) * 5, stem_stride=1)
    fusion, features = WeightedFusion(4, config), torch.randn(2, 5, 3, 3, 3)
    votes = fusion.from_probabilities.normal_().numpy().reshape(2, 4)
    backbone, branch = torch.randn(2, 2, 4, 3, 3, 3).softmax(2)
    linear = fusion.from_features.linear
    logit = np.einsum("c,bcijk->bijk", linear.weight.flatten(), features) + linear.bias.item()
    logit += np.einsum("nc,nbcijk->bijk", votes, np.stack([backbone, branch]))
    weight = expit(logit)[:, None]
    fused = fuse(backbone, branch, fusion(features, backbone, branch, None))
    expected = (1 - weight) * backbone.numpy() + weight * branch.numpy()
    np.testing.assert_allclose(fused, expected, atol=1e-6)
    np.testing.assert_allclose(fused.sum(1), 1, atol=1e-6)
