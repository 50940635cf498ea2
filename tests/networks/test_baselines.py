import sys

import pytest
import torch
from safetensors.torch import save
from torch.nn import functional

from genunet.errors import UsageError
from genunet.networks.baselines import build_baseline, segnet, vgg
from genunet.networks.config import Architecture, NetworkConfig

BASELINES = [architecture for architecture in Architecture if not architecture.is_nested]


def build(architecture, stem_stride=2):
    torch.manual_seed(0)
    return build_baseline(
        NetworkConfig(architecture=architecture, baseline_width=4, stem_stride=stem_stride)
    )


@pytest.mark.parametrize("stem_stride", [1, 2])
@pytest.mark.parametrize("architecture", BASELINES)
def test_any_multiple_of_16_gives_logits_of_its_shape(architecture, stem_stride):
    network, sides = build(architecture, stem_stride).eval(), []
    for module in network.modules():
        if isinstance(module, torch.nn.Conv3d):
            module.register_forward_hook(lambda _, __, maps: sides.append(maps.shape[-1]))
    with torch.no_grad():
        assert network(torch.randn(1, 4, 16, 32, 48)).shape == (1, 4, 16, 32, 48)
    assert sides[0] == max(sides) == 48 // stem_stride
    assert save(network.state_dict())


@pytest.mark.parametrize("architecture", BASELINES)
def test_no_statistics_come_from_the_image_at_hand(architecture):
    kinds = (torch.nn.GroupNorm, torch.nn.InstanceNorm3d)
    assert not [module for module in build(architecture).modules() if isinstance(module, kinds)]


def test_a_baseline_without_a_width_is_as_published():
    with torch.device("meta"):
        network = build_baseline(NetworkConfig(architecture="segresnet", stem_stride=2))
    first = next(module for module in network.modules() if isinstance(module, torch.nn.Conv3d))
    assert (first.out_channels, first.stride) == (32, (1, 1, 1))


def test_unpooling_matches_torchs_indices_where_maxima_are_clear():
    torch.manual_seed(0)
    features = 1 + torch.randperm(2 * 3 * 4 * 5).float().view(1, 2, 3, 4, 5)
    pooled, indices = functional.max_pool3d(features, 2, ceil_mode=True, return_indices=True)
    maps = torch.randn_like(pooled)
    assert torch.equal(vgg.pool(features), pooled)
    assert torch.equal(
        segnet.unpool(maps, segnet.places_of_maxima(features, pooled)),
        functional.max_unpool3d(maps, indices, 2, output_size=features.shape),
    )


@pytest.mark.parametrize("side", [32, 48])
def test_the_autoencoder_teaches_the_encoder_and_leaves_the_decoder_alone(side):
    network, image = build("vae-unet"), torch.randn(2, 4, side, side, side)
    _, losses = network.forward_training(image)
    sum(losses.values()).backward()
    assert losses["kl"] > 0 and losses["reconstruction"] > 0
    assert next(network.parts.convInit.parameters()).grad.any()
    assert all(weight.grad is None for weight in network.parts.up_layers.parameters())


def test_without_monai_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "monai.networks", None)
    with pytest.raises(UsageError, match="pip install monai"):
        build("segresnet")
