"""The generative mask sub-network: a DCGAN on the fifth level, and its own decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genunet.networks.config import LEVELS, NetworkConfig
from genunet.networks.cubic import cubic_upsample
from genunet.networks.layers import activation


class InstanceNorm(nn.GroupNorm):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels)  # one group per channel


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, padding=1, bias=False), InstanceNorm(outputs), activation()
    )


class Generator(nn.Module):
    """Gaussian noise and the fifth level's features to mask maps of the features' shape."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        features, width = config.widths[-1], config.branch_width
        self.noise_channels = config.noise_channels
        # Narrow, or the generator would fool the discriminator by copying its condition.
        self.condition = nn.Conv3d(features, config.condition_channels, 1)
        self.body = nn.Sequential(
            _block(config.condition_channels + config.noise_channels, width),
            _block(width, width),
            nn.Conv3d(width, features, 1),
            activation(),
        )

    def forward(self, features: Tensor) -> Tensor:
        condition = self.condition(features)
        noise = condition.new_zeros(condition.shape[0], self.noise_channels, *condition.shape[2:])
        if self.training:  # inference takes the noise's mean, so that it is repeatable
            noise = noise.normal_()
        return self.body(torch.cat([condition, noise], 1))


class Discriminator(nn.Sequential):
    """For each place in a fifth-level map, the logit that it is real and not generated."""

    def __init__(self, config: NetworkConfig) -> None:
        width = config.branch_width
        super().__init__(
            nn.Conv3d(config.widths[-1], width, 1),
            nn.LeakyReLU(0.2),
            nn.Conv3d(width, width, 3, padding=1),
            nn.LeakyReLU(0.2),
            nn.Conv3d(width, 1, 1),
        )


class BranchDecoder(nn.Module):
    """Mask maps to the logits of a second segmentation, by cubic upsampling alone."""

    STAGES = 3

    def __init__(self, classes: int, config: NetworkConfig) -> None:
        super().__init__()
        self.a, self.stride = config.cubic_a, config.stem_stride * 2 ** (LEVELS - 1)
        width = config.branch_width
        self.entry = nn.Conv3d(config.widths[-1], width, 1)
        self.stages = nn.ModuleList(
            _block(max(width >> max(stage - 1, 0), 1), max(width >> stage, 1))
            for stage in range(self.STAGES)
        )
        self.head = nn.Conv3d(max(width >> (self.STAGES - 1), 1), classes, 1)

    def forward(self, mask_maps: Tensor, size: Sequence[int]) -> Tensor:
        maps = self.entry(mask_maps)
        for stage in self.stages:
            maps = stage(cubic_upsample(maps, [2 * n for n in maps.shape[2:]], self.a))
        # The fifth level rounds its size up, so the maps may reach past the image's far sides.
        covered = [n * self.stride for n in mask_maps.shape[2:]]
        logits = cubic_upsample(self.head(maps), covered, self.a)
        return logits[..., : size[0], : size[1], : size[2]]
