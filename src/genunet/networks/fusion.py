"""Voxel fusion of the backbone's and the branch's probabilities."""

import torch
from torch import Tensor, nn

from genunet.networks.config import Fusion, NetworkConfig
from genunet.networks.layers import Lattice, SubvoxelHead


class WeightedFusion(nn.Module):
    """Learns, for each voxel, how much of the answer comes from the branch."""

    def __init__(self, classes: int, config: NetworkConfig) -> None:
        super().__init__()
        self.from_features = SubvoxelHead(config.widths[0], 1, config.stem_stride, config.slicewise)
        self.from_probabilities = nn.Parameter(torch.zeros(2, classes, 1, 1, 1))

    def forward(
        self, features: Tensor, backbone: Tensor, branch: Tensor, lattice: Lattice | None
    ) -> Tensor:
        """The branch's weight, from 0 to 1."""
        votes = backbone * self.from_probabilities[0] + branch * self.from_probabilities[1]
        return torch.sigmoid(self.from_features(features, lattice) + votes.sum(1, keepdim=True))


class AverageFusion(nn.Module):
    def forward(self, features: Tensor, *_: object) -> Tensor:
        return features.new_full((), 0.5, dtype=torch.float32)


def build_fusion(classes: int, config: NetworkConfig) -> nn.Module:
    return AverageFusion() if config.fusion is Fusion.AVERAGE else WeightedFusion(classes, config)


def fuse(backbone: Tensor, branch: Tensor, weight: Tensor) -> Tensor:
    return backbone + weight * (branch - backbone)
