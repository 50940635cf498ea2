"""The nested U-Net++ backbone. Node (level, column) needs only nodes of a lesser or equal sum."""

from functools import partial
from itertools import pairwise
from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from genunet.networks.config import DEEPEST_COLUMN, LEVELS, NetworkConfig
from genunet.networks.layers import activation, convolution

Nodes: TypeAlias = dict[tuple[int, int], Tensor]


class NestedNode(nn.Module):
    """Merges the row's earlier nodes with the node below by a 1x1x1 convolution, then a 3x3x3."""

    def __init__(
        self, row_width: int, below_width: int, width: int, slicewise: bool = False
    ) -> None:
        super().__init__()
        # Split in two so that the lower node is narrowed before it grows eightfold.
        self.from_row = nn.Conv3d(row_width, width, 1, bias=False)
        self.from_below = nn.Conv3d(below_width, width, 1, bias=False)
        self.refine = nn.Sequential(
            nn.BatchNorm3d(width), activation(), convolution(width, width, slicewise=slicewise)
        )

    def forward(self, row: list[Tensor], below: Tensor) -> Tensor:
        below = self.from_below(below)
        with torch.autocast(below.device.type, enabled=False):  # it would widen this copy to fp32
            merged = functional.interpolate(below, size=row[0].shape[2:], mode="nearest")
        if len(row) == 1:
            return self.refine(self.from_row(row[0]) + merged)
        # One node at a time, since joining them costs more than convolving them.
        kernels = self.from_row.weight.split([node.shape[1] for node in row], 1)
        for node, kernel in zip(row, kernels, strict=True):
            merged = functional.conv3d(node, kernel) + merged
        return self.refine(merged)


class Backbone(nn.Module):
    def __init__(self, channels: int, config: NetworkConfig) -> None:
        super().__init__()
        widths, layer = config.widths, partial(convolution, slicewise=config.slicewise)
        stem = layer(channels, widths[0], config.stem_stride)
        if config.stem_stride == 1:
            stem = nn.Sequential(stem, layer(widths[0], widths[0]))
        self.encoder = nn.ModuleList([stem])
        for above, width in pairwise(widths):
            self.encoder.append(nn.Sequential(layer(above, width, 2), layer(width, width)))
        self.nested = nn.ModuleDict()
        for level, column in nested_order(DEEPEST_COLUMN):
            below = config.width(level + 1, column - 1)
            takes_mask_maps = config.has_branch and level + 1 == LEVELS - 1
            self.nested[f"{level}_{column}"] = NestedNode(
                sum(config.width(level, earlier) for earlier in range(column)),
                2 * below if takes_mask_maps else below,
                config.width(level, column),
                config.slicewise,
            )

    def encode(self, image: Tensor, last_column: int) -> Nodes:
        nodes: Nodes = {}
        for level in range(last_column + 1):
            image = nodes[level, 0] = self.encoder[level](image)
        return nodes

    def decode(self, nodes: Nodes, last_column: int) -> list[Tensor]:
        """Add the nodes that are missing, and give the top row's from column 1 on."""
        for level, column in nested_order(last_column):
            if (level, column) in nodes:
                continue
            row = [nodes[level, earlier] for earlier in range(column)]
            nodes[level, column] = self.nested[f"{level}_{column}"](
                row, nodes[level + 1, column - 1]
            )
        return [nodes[0, column] for column in range(1, last_column + 1)]


def nested_order(last_column: int) -> list[tuple[int, int]]:
    return [
        (level, column)
        for column in range(1, last_column + 1)
        for level in range(last_column - column + 1)
    ]
