"""The exponential-logarithmic loss: the paper's Formulas 8 to 10, for soft labels too."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genunet.imaging.labels import CLASSES, Region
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
            groups = [(tissue,) for tissue in CLASSES]
        members = [[float(tissue in group) for tissue in CLASSES] for group in groups]
        self.register_buffer("members", torch.tensor(members))

    def forward(self, probabilities: Tensor, target: Tensor, sampled: float = 1.0) -> Tensor:
        """`sampled` is the share of a patch's voxels that the tensors hold."""
        probabilities, target = probabilities.flatten(2), target.flatten(2)
        s = self.settings
        found, wanted = self.members @ probabilities, self.members @ target
        sums = torch.stack([(found * wanted).sum(2), found.sum(2) + wanted.sum(2)], 1)
        overlap, total = torch.stack([g.sum(0) for g in sums.split(s.dice_samples)]).unbind(1)
        smoothing = SMOOTHING_VOXELS * sampled
        dice = (2 * overlap + smoothing) / (total + smoothing)
        cross = (_exp_log(probabilities, s.cross_gamma) * target).mean((0, 2)) @ self.rarity
        return s.dice_weight * _exp_log(dice, s.dice_gamma).mean() + s.cross_weight * cross

    def of_all(self, outputs: Outputs, target: Tensor, stride: int, phase: Phase) -> Tensor:
        """The deepest head's loss, with deep supervision of every other answer."""
        sparse, share = on_lattice(target, stride, phase).contiguous(), stride**-3
        s = self.settings
        others = [(s.fusion_weight, outputs.fused), (s.branch_weight, outputs.branch)]
        others += [(s.head_weight, head) for head in outputs.shallow]
        total = self(outputs.backbone, target)
        for weight, probabilities in others:
            total = total + weight * self(probabilities, sparse, share)
        return total


def _exp_log(score: Tensor, gamma: float) -> Tensor:
    log = -(score + LEAST_PROBABILITY).log()
    return log if gamma == 1 else log.clamp(min=LEAST_LOG) ** gamma
