"""Building blocks that the backbone and the branch share."""

from typing import TypeAlias

from torch import Tensor, nn
from torch.nn import functional

# One of the stride^3 interleaved lattices of a full-resolution volume, as its offset on each axis.
Phase: TypeAlias = tuple[int, int, int]

NEGATIVE_SLOPE = 0.01


def activation() -> nn.Module:
    return nn.LeakyReLU(NEGATIVE_SLOPE, inplace=True)


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm3d(outputs), activation()
    )


def on_lattice(volume: Tensor, stride: int, phase: Phase | None) -> Tensor:
    if phase is None:
        return volume
    return volume[..., phase[0] :: stride, phase[1] :: stride, phase[2] :: stride]


class SubvoxelHead(nn.Module):
    """A linear read-out in which each feature voxel predicts the stride^3 voxels it covers."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride, self.outputs = stride, outputs
        self.linear = nn.Conv3d(inputs, outputs * stride**3, 1)

    def forward(self, features: Tensor, phase: Phase | None = None) -> Tensor:
        s = self.stride
        if phase is not None:
            rows = slice((phase[0] * s + phase[1]) * s + phase[2], None, s**3)
            assert self.linear.bias is not None
            return functional.conv3d(features, self.linear.weight[rows], self.linear.bias[rows])
        batch, _, depth, height, width = features.shape
        packed = self.linear(features).permute(0, 2, 3, 4, 1)
        packed = packed.reshape(batch, depth, height, width, self.outputs, s, s, s)
        return packed.permute(0, 4, 1, 5, 2, 6, 3, 7).reshape(
            batch, self.outputs, depth * s, height * s, width * s
        )
