"""Building blocks that the backbone and the branch share."""

import math
from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from genunet.networks.config import Triple, span

NEGATIVE_SLOPE = 0.01


def activation() -> nn.Module:
    return nn.LeakyReLU(NEGATIVE_SLOPE, inplace=True)


def neighborhood(
    inputs: int, outputs: int, slicewise: bool, stride: int = 1, bias: bool = False
) -> nn.Conv3d:
    """A 3x3x3 convolution, or a 3x3 one within each slice."""
    padding = (0 if slicewise else 1, 1, 1)
    return nn.Conv3d(
        inputs, outputs, span(3, slicewise), span(stride, slicewise), padding, bias=bias
    )


def convolution(
    inputs: int, outputs: int, stride: int = 1, slicewise: bool = False
) -> nn.Sequential:
    return nn.Sequential(
        neighborhood(inputs, outputs, slicewise, stride), nn.BatchNorm3d(outputs), activation()
    )


@dataclass(frozen=True)
class Lattice:
    """One of the interleaved sets of voxels into which strides divide a volume."""

    strides: Triple
    offsets: Triple

    @property
    def share(self) -> float:
        return 1 / math.prod(self.strides)


def on_lattice(volume: Tensor, lattice: Lattice | None) -> Tensor:
    if lattice is None:
        return volume
    (i, j, k), (a, b, c) = lattice.offsets, lattice.strides
    return volume[..., i::a, j::b, k::c].contiguous()


class SubvoxelHead(nn.Module):
    """A linear read-out in which each feature voxel predicts all the voxels that it covers."""

    def __init__(self, inputs: int, outputs: int, stride: int, slicewise: bool = False) -> None:
        super().__init__()
        self.strides, self.outputs = span(stride, slicewise), outputs
        self.linear = nn.Conv3d(inputs, outputs * math.prod(self.strides), 1)

    def forward(self, features: Tensor, lattice: Lattice | None = None) -> Tensor:
        a, b, c = self.strides
        if lattice is not None:
            i, j, k = lattice.offsets
            rows = slice((i * b + j) * c + k, None, a * b * c)
            assert self.linear.bias is not None
            return functional.conv3d(features, self.linear.weight[rows], self.linear.bias[rows])
        batch, _, depth, height, width = features.shape
        packed = self.linear(features).reshape(batch, self.outputs, a, b, c, depth, height, width)
        return packed.permute(0, 1, 5, 2, 6, 3, 7, 4).reshape(
            batch, self.outputs, depth * a, height * b, width * c
        )
