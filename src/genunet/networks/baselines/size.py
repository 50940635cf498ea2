"""How wide a baseline is, and how coarse its first level."""

from dataclasses import dataclass

from torch import nn

from genunet.imaging.labels import CLASSES
from genunet.networks.layers import SubvoxelHead


@dataclass(frozen=True)
class Size:
    width: int
    stem_stride: int

    @property
    def level_widths(self) -> list[int]:
        """One for each level, down to a sixteenth of the image; they double up to eightfold."""
        levels = 5 if self.stem_stride == 1 else 4
        return [self.width << min(level, 3) for level in range(levels)]

    @property
    def outputs(self) -> int:
        """The channels that `finish` takes."""
        return len(CLASSES) if self.stem_stride == 1 else self.width

    def finish(self) -> nn.Module:
        """From the first level's resolution to logits at the image's."""
        if self.stem_stride == 1:
            return nn.Identity()
        return SubvoxelHead(self.outputs, len(CLASSES), self.stem_stride)

    def stride_first_convolution(self, network: nn.Module) -> None:
        first = next(module for module in network.modules() if isinstance(module, nn.Conv3d))
        first.stride = (self.stem_stride,) * 3
