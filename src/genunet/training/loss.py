"""The exponential-logarithmic loss: the paper's Formulas 8 to 10, for soft labels too."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genunet.imaging.labels import Region, Tissue
from genunet.networks.genunet import Outputs
from genunet.networks.layers import Phase, on_lattice
from genunet.training.settings import Loss

# Under a gamma below 1, the gradient of (-ln x)^gamma is unbounded at a perfect score.
LEAST_LOG = 1e-4
LEAST_PROBABILITY = 1e-7
# Voxels added to both sides of Dice, so that an absent region scores 1 when none is found.
SMOOTHING_VOXELS = 50.0


class ExpLogLoss(nn.Module):
    rarity: Tensor
    members: Tensor

    def __init__(self, settings: Loss, tissue_counts: Sequence[float]) -> None:
        super().__init__()
        self.settings = settings
        counts = torch.tensor(tissue_counts, dtype=torch.float32).clamp(min=1)
        self.register_buffer("rarity", (counts.sum() / counts) ** settings.rarity_exponent)
        groups = [region.tissues for region in Region]
        if settings.dice_of == "classes":
            groups = [(tissue,) for tissue in Tissue]
        members = [[float(tissue in group) for tissue in Tissue] for group in groups]
        self.register_buffer("members", torch.tensor(members))

    def forward(self, probabilities: Tensor, target: Tensor, sampled: float = 1.0) -> Tensor:
        """`sampled` is the share of a patch's voxels that the tensors hold."""
        probabilities, target = probabilities.flatten(2), target.flatten(2)
        s = self.settings
        found, wanted = self.members @ probabilities, self.members @ target
        axes = (2,) if s.dice_over == "sample" else (0, 2)
        smoothing = SMOOTHING_VOXELS * sampled
        dice = (2 * (found * wanted).sum(axes) + smoothing) / (
            found.sum(axes) + wanted.sum(axes) + smoothing
        )
        cross = (_exp_log(probabilities, s.cross_gamma) * target).mean((0, 2)) @ self.rarity
        return s.dice_weight * _exp_log(dice, s.dice_gamma).mean() + s.cross_weight * cross

    def of_all(self, outputs: Outputs, target: Tensor, stride: int, phase: Phase) -> Tensor:
        """The fused answer's loss, with deep supervision of every head and of the branch."""
        sparse, share = on_lattice(target, stride, phase).contiguous(), stride**-3
        total = self(outputs.fused, target)
        total = total + self.settings.branch_weight * self(outputs.branch, sparse, share)
        for head in outputs.heads:
            total = total + self.settings.head_weight * self(head, sparse, share)
        return total


def _exp_log(score: Tensor, gamma: float) -> Tensor:
    log = -(score + LEAST_PROBABILITY).log()
    return log if gamma == 1 else log.clamp(min=LEAST_LOG) ** gamma
