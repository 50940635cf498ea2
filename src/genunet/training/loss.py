"""The exponential-logarithmic loss: the paper's Formulas 8 to 10, for soft labels too."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genunet.imaging.labels import CLASSES, Region
from genunet.networks.layers import Lattice, on_lattice
from genunet.networks.network import Outputs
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

    def forward(
        self,
        probabilities: Tensor,
        target: Tensor,
        sampled: float = 1.0,
        emphasis: Tensor | None = None,
    ) -> Tensor:
        """`sampled` is the share of a patch's voxels that the tensors hold.

        `emphasis` says how many times each voxel counts.
        """
        probabilities, target = probabilities.flatten(2), target.flatten(2)
        s = self.settings
        found = counted = self.members @ probabilities
        if emphasis is not None:
            target, counted = target * emphasis.flatten(2), found * emphasis.flatten(2)
        wanted = self.members @ target
        sums = torch.stack([(found * wanted).sum(2), counted.sum(2) + wanted.sum(2)], 1)
        overlap, total = torch.stack([g.sum(0) for g in sums.split(s.dice_samples)]).unbind(1)
        smoothing = SMOOTHING_VOXELS * sampled
        dice = (2 * overlap + smoothing) / (total + smoothing)
        cross = (_exp_log(probabilities, s.cross_gamma) * target).mean((0, 2)) @ self.rarity
        if emphasis is not None:
            cross = cross / emphasis.mean()
        return s.dice_weight * _exp_log(dice, s.dice_gamma).mean() + s.cross_weight * cross

    def of_all(self, outputs: Outputs, target: Tensor, lattice: Lattice) -> Tensor:
        """The leading answer's loss, with deep supervision of every other."""
        s = self.settings
        emphasis = 1 + s.boundary_weight * boundaries(target) if s.boundary_weight else None
        total = self(outputs.leading, target, 1.0, emphasis) + sum(outputs.penalties.values())
        others = [(s.head_weight, head) for head in outputs.shallow]
        if branch := outputs.branch:
            others += [(s.fusion_weight, branch.second), (s.branch_weight, branch.own)]
            if branch.reconstruction is not None and branch.kl is not None:
                others.append((s.branch_weight, branch.reconstruction))
                total = total + s.branch_weight * s.kl_weight * branch.kl
        sparse = on_lattice(target, lattice)
        sparse_emphasis = None if emphasis is None else on_lattice(emphasis, lattice)
        for weight, probabilities in others:
            total = total + weight * self(probabilities, sparse, lattice.share, sparse_emphasis)
        return total


def boundaries(target: Tensor) -> Tensor:
    """1 where a voxel touches another tissue, 0 where the labels are even, soft or not."""
    grown = target
    for axis in (2, 3, 4):  # a 3x3x3 maximum; max_pool3d takes many times as long
        source, grown, inner = grown, grown.clone(), target.shape[axis] - 1
        grown.narrow(axis, 0, inner).clamp_(min=source.narrow(axis, 1, inner))
        grown.narrow(axis, 1, inner).clamp_(min=source.narrow(axis, 0, inner))
    return (grown.sum(1, keepdim=True) - 1).clamp_(0, 1)


def _exp_log(score: Tensor, gamma: float) -> Tensor:
    log = -(score + LEAST_PROBABILITY).log()
    return log if gamma == 1 else log.clamp(min=LEAST_LOG) ** gamma
