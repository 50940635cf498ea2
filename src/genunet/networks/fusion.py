"""Weighted voxel fusion of the backbone's and the branch's probabilities."""

import torch
from torch import Tensor, nn

from genunet.networks.layers import Phase, SubvoxelHead


class Fusion(nn.Module):
    """Learns, for each voxel, how much of the answer comes from the branch."""

    def __init__(self, features: int, classes: int, stride: int) -> None:
        super().__init__()
        self.from_features = SubvoxelHead(features, 1, stride)
        self.from_probabilities = nn.Parameter(torch.zeros(2, classes, 1, 1, 1))

    def forward(
        self, features: Tensor, backbone: Tensor, branch: Tensor, phase: Phase | None
    ) -> Tensor:
        """The branch's weight, from 0 to 1."""
        votes = backbone * self.from_probabilities[0] + branch * self.from_probabilities[1]
        return torch.sigmoid(self.from_features(features, phase) + votes.sum(1, keepdim=True))


def fuse(backbone: Tensor, branch: Tensor, weight: Tensor) -> Tensor:
    """A weight of one half everywhere is plain averaging."""
    return backbone + weight * (branch - backbone)
