"""GenU-Net++: the backbone, the generative branch and their fusion. U-Net++ is the first alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from genunet.imaging import exam
from genunet.imaging.labels import CLASSES
from genunet.networks.backbone import Backbone, Nodes
from genunet.networks.branch import BranchDecoder
from genunet.networks.config import DEEPEST_COLUMN, LEVELS, Form, NetworkConfig
from genunet.networks.fusion import build_fusion, fuse
from genunet.networks.generators import VariationalGenerator, build_generator
from genunet.networks.layers import Lattice, SubvoxelHead, on_lattice
from genunet.networks.network import BranchOutputs, Lesson, Network, Outputs, softmax

FIFTH_LEVEL = (LEVELS - 1, 0)


class GenUNet(Network):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        classes = len(CLASSES)
        self.backbone = Backbone(len(exam.Sequence), config)
        self.heads = nn.ModuleList(
            SubvoxelHead(config.width(0, column), classes, config.stem_stride, config.slicewise)
            for column in range(1, LEVELS)
        )
        if config.has_branch:
            self.generator = build_generator(classes, config)
            self.branch_decoder = BranchDecoder(classes, config)
            self.fusion = build_fusion(classes, config)

    def answers(self, image: Tensor, forms: Sequence[Form]) -> list[Tensor]:
        nodes = self.backbone.encode(image, max(form.last_column for form in forms))
        return [self._answer(nodes, form, image.shape[2:]) for form in forms]

    def _answer(self, nodes: Nodes, form: Form, size: Sequence[int]) -> Tensor:
        mask_maps = self.generator(nodes[FIFTH_LEVEL]) if self.config.runs_branch(form) else None
        top = self._top_row(nodes, form, mask_maps)[-1]
        backbone = softmax(self.heads[form.last_column - 1](top))
        if mask_maps is None:
            return backbone
        branch = self._decoded(mask_maps, size, None)
        return fuse(backbone, branch, self.fusion(top, backbone, branch, None))

    def supervised(self, image: Tensor, lesson: Lesson) -> Outputs:
        form, lattice = lesson.form, lesson.lattice
        nodes = self.backbone.encode(image, form.last_column)
        if not self.config.runs_branch(form):
            top = self._top_row(nodes, form, None)
            leading = softmax(self.heads[len(top) - 1](top[-1]))
            return Outputs(leading, self._shallow(top, lattice))
        features, switch = nodes[FIFTH_LEVEL], lesson.branch_on.view(-1, 1, 1, 1, 1)
        mask_maps = self.generator(features)
        top = self._top_row(nodes, form, mask_maps * switch.to(mask_maps.dtype))
        backbone = softmax(self.heads[-1](top[-1]))
        fused_on = None if lesson.fused_leads else lattice
        branch = self._decoded(mask_maps, image.shape[2:], fused_on)
        joining = on_lattice(backbone, fused_on)
        weight = self.fusion(top[-1], joining, branch, fused_on)
        leading, second = backbone, fuse(joining, branch, weight * switch)
        if lesson.fused_leads:
            leading = second
            second, branch = on_lattice(backbone, lattice), on_lattice(branch, lattice)
        of_branch = BranchOutputs(
            branch, second, weight, features, *self._reconstruction(features, lesson)
        )
        return Outputs(leading, self._shallow(top, lattice), of_branch)

    def _top_row(self, nodes: Nodes, form: Form, mask_maps: Tensor | None) -> list[Tensor]:
        """Adds to `nodes` only those that the mask maps do not reach, which all forms share."""
        if form.last_column == DEEPEST_COLUMN and self.config.has_branch:
            self.backbone.decode(nodes, DEEPEST_COLUMN - 1)
            features = nodes[FIFTH_LEVEL]
            mask_maps = torch.zeros_like(features) if mask_maps is None else mask_maps
            nodes = nodes | {FIFTH_LEVEL: torch.cat([features, mask_maps], 1)}
        return self.backbone.decode(nodes, form.last_column)

    def _shallow(self, top: list[Tensor], lattice: Lattice) -> list[Tensor]:
        return [softmax(self.heads[column](node, lattice)) for column, node in enumerate(top[:-1])]

    def _decoded(self, mask_maps: Tensor, size: Sequence[int], lattice: Lattice | None) -> Tensor:
        return softmax(on_lattice(self.branch_decoder(mask_maps, size), lattice))

    def _reconstruction(
        self, features: Tensor, lesson: Lesson
    ) -> tuple[Tensor, Tensor] | tuple[None, None]:
        """The CVAE's own task. Nothing that saw the labels reaches the backbone or the fusion."""
        if not isinstance(self.generator, VariationalGenerator):
            return None, None
        mask_maps, kl = self.generator.from_posterior(features.detach(), lesson.target)
        return self._decoded(mask_maps, lesson.target.shape[2:], lesson.lattice), kl
