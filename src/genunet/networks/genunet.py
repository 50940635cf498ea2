"""GenU-Net++: the backbone, the generative branch and their fusion."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import CLASSES
from genunet.networks.backbone import Backbone
from genunet.networks.branch import BranchDecoder, Generator
from genunet.networks.config import DEEPEST_COLUMN, LEVELS, Form, NetworkConfig
from genunet.networks.fusion import Fusion, fuse
from genunet.networks.layers import Phase, SubvoxelHead, on_lattice

FIFTH_LEVEL = (LEVELS - 1, 0)


@dataclass(frozen=True)
class Outputs:
    """Everything that a training step learns from. Probabilities are float32."""

    backbone: Tensor  # the deepest head's; the only one that is not cut to the phase's lattice
    shallow: list[Tensor]  # the other heads', by column
    branch: Tensor
    fused: Tensor
    fusion_weight: Tensor  # before the branch is switched off for any sample
    fifth_level: Tensor


class GenUNet(nn.Module):
    """Sequences in, tissue probabilities out. Each side must be a multiple of 16 voxels."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        classes, stride = len(CLASSES), config.stem_stride
        self.backbone = Backbone(len(Sequence), config)
        self.heads = nn.ModuleList(
            SubvoxelHead(config.width(0, column), classes, stride) for column in range(1, LEVELS)
        )
        self.generator = Generator(config)
        self.branch_decoder = BranchDecoder(classes, config)
        self.fusion = Fusion(config.widths[0], classes, stride)

    def forward(self, image: Tensor, form: Form = Form.FULL) -> Tensor:
        """What the form prunes is not computed."""
        if form is Form.FULL:
            return self.supervised(image, image.new_ones(image.shape[0]), None).fused
        nodes = self.backbone.encode(image, form.last_column)
        if form.last_column == DEEPEST_COLUMN:
            features = nodes[FIFTH_LEVEL]
            nodes[FIFTH_LEVEL] = torch.cat([features, torch.zeros_like(features)], 1)
        top = self.backbone.decode(nodes, form.last_column)
        return _softmax(self.heads[form.last_column - 1](top[-1]))

    def supervised(self, image: Tensor, branch_on: Tensor, phase: Phase | None) -> Outputs:
        """Run everything. `branch_on` is 1 or 0 for each sample.

        Deep supervision needs only one lattice of voxels per step, at a fraction of the cost;
        without a phase the shallower heads are not run.
        """
        switch = branch_on.view(-1, 1, 1, 1, 1)
        nodes = self.backbone.encode(image, DEEPEST_COLUMN)
        features = nodes[FIFTH_LEVEL]
        mask_maps = self.generator(features)
        nodes[FIFTH_LEVEL] = torch.cat([features, mask_maps * switch.to(mask_maps.dtype)], 1)
        top = self.backbone.decode(nodes, DEEPEST_COLUMN)
        backbone = _softmax(self.heads[-1](top[-1]))
        stride = self.config.stem_stride
        sparse = on_lattice(backbone, stride, phase).contiguous()
        branch = _softmax(
            on_lattice(self.branch_decoder(mask_maps, image.shape[2:]), stride, phase)
        )
        weight = self.fusion(top[-1], sparse, branch, phase)
        shallow = [] if phase is None else list(zip(self.heads, top[:-1], strict=False))
        return Outputs(
            backbone=backbone,
            shallow=[_softmax(head(node, phase)) for head, node in shallow],
            branch=branch,
            fused=fuse(sparse, branch, weight * switch),
            fusion_weight=weight,
            fifth_level=features,
        )


def _softmax(logits: Tensor) -> Tensor:
    return logits.softmax(1, dtype=torch.float32)
