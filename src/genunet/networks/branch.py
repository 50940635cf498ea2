"""The generative mask sub-network's decoder, and the blocks that it shares with the generators."""

from collections.abc import Sequence

from torch import Tensor, nn

from genunet.networks.config import NetworkConfig, Triple, Upsampling, span
from genunet.networks.cubic import cubic_upsample
from genunet.networks.layers import activation, neighborhood


class InstanceNorm(nn.GroupNorm):
    def __init__(self, channels: int, slicewise: bool = False) -> None:
        super().__init__(channels, channels)  # one group per channel
        self.slicewise = slicewise

    def forward(self, input: Tensor) -> Tensor:
        if not self.slicewise:
            return super().forward(input)
        batch, channels, depth, height, width = input.shape
        slices = super().forward(input.transpose(1, 2).reshape(-1, channels, height, width))
        return slices.reshape(batch, depth, channels, height, width).transpose(1, 2)


def block(inputs: int, outputs: int, slicewise: bool) -> nn.Sequential:
    return nn.Sequential(
        neighborhood(inputs, outputs, slicewise), InstanceNorm(outputs, slicewise), activation()
    )


class Cubic(nn.Module):
    def __init__(self, factors: Triple, a: float) -> None:
        super().__init__()
        self.factors, self.a = factors, a

    def forward(self, maps: Tensor) -> Tensor:
        size = [side * factor for side, factor in zip(maps.shape[2:], self.factors, strict=True)]
        return cubic_upsample(maps, size, self.a)


def upsampling(channels: int, factor: int, config: NetworkConfig) -> nn.Module:
    factors = span(factor, config.slicewise)
    if config.upsampling is Upsampling.TRANSPOSED:
        return nn.ConvTranspose3d(channels, channels, factors, factors, bias=False)
    return Cubic(factors, config.cubic_a)


class BranchDecoder(nn.Module):
    """Mask maps to the logits of a second segmentation."""

    STAGES = 3

    def __init__(self, classes: int, config: NetworkConfig) -> None:
        super().__init__()
        outputs = [max(config.branch_width >> stage, 1) for stage in range(self.STAGES)]
        inputs = [config.branch_width, *outputs[:-1]]
        self.entry = nn.Conv3d(config.widths[-1], config.branch_width, 1)
        self.stages = nn.ModuleList(
            block(before, after, config.slicewise)
            for before, after in zip(inputs, outputs, strict=True)
        )
        self.head = nn.Conv3d(outputs[-1], classes, 1)
        self.doublings = nn.ModuleList(upsampling(width, 2, config) for width in inputs)
        self.to_full_size = upsampling(classes, config.fifth_level_stride >> self.STAGES, config)

    def forward(self, mask_maps: Tensor, size: Sequence[int]) -> Tensor:
        maps = self.entry(mask_maps)
        for double, stage in zip(self.doublings, self.stages, strict=True):
            maps = stage(double(maps))
        # The fifth level rounds its size up, so the maps may reach past the image's far sides.
        return self.to_full_size(self.head(maps))[..., : size[0], : size[1], : size[2]]
