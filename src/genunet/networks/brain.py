"""The brain extractor: a small U-Net that takes one sequence of a head."""

from itertools import pairwise

from torch import Tensor, nn

from genunet.networks.backbone import NestedNode
from genunet.networks.layers import SubvoxelHead, convolution

WIDTHS = (32, 48, 64, 96)


class BrainNet(nn.Module):
    """One channel in, the logit of brain out. Each side must be a multiple of 16 voxels."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(8, WIDTHS[0])
        self.encoder = nn.ModuleList(
            nn.Sequential(convolution(above, width, 2), convolution(width, width))
            for above, width in pairwise(WIDTHS)
        )
        self.decoder = nn.ModuleList(
            NestedNode(width, below, width) for width, below in pairwise(WIDTHS)
        )
        self.head = SubvoxelHead(WIDTHS[0], 1, 2)

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(_blocks_as_channels(image))]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for node in reversed(self.decoder):
            features = node([levels.pop()], features)
        return self.head(features)


def _blocks_as_channels(image: Tensor) -> Tensor:
    """Halve each side and lose nothing: a 2x2x2 block becomes eight channels, last in memory."""
    batch, _, depth, height, width = image.shape
    blocks = image.reshape(batch, depth // 2, 2, height // 2, 2, width // 2, 2)
    packed = blocks.permute(0, 1, 3, 5, 2, 4, 6).flatten(4)
    return packed.permute(0, 4, 1, 2, 3)
