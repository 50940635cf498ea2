"""VGG-16's convolutions in 3D, which the FCNs and SegNet share."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from genunet.imaging.exam import Sequence
from genunet.networks.baselines.size import Size

CONVOLUTIONS_BY_STAGE = (2, 2, 3, 3, 3)


def stage(widths: list[int]) -> nn.Sequential:
    return nn.Sequential(
        *(
            nn.Sequential(
                nn.Conv3d(inputs, outputs, 3, padding=1, bias=False),
                nn.BatchNorm3d(outputs),
                nn.ReLU(inplace=True),
            )
            for inputs, outputs in pairwise(widths)
        )
    )


def stage_shapes(size: Size) -> list[tuple[int, int]]:
    """Each stage's width and number of convolutions. A strided stem stands for the first stage."""
    widths = size.level_widths
    return list(zip(widths, CONVOLUTIONS_BY_STAGE[-len(widths) :], strict=True))


def encoder(size: Size) -> nn.ModuleList:
    stages, inputs = nn.ModuleList(), len(Sequence)
    for width, count in stage_shapes(size):
        stages.append(stage([inputs] + [width] * count))
        inputs = width
    size.stride_first_convolution(stages)
    return stages


def pool(maps: Tensor) -> Tensor:
    """Halve each side, rounding up."""
    # The far padding of `ceil_mode` would be fixed by the size that a graph is exported with.
    return functional.max_pool3d(functional.pad(maps, (0, 1) * 3), 2)


def cropped(maps: Tensor, like: Tensor) -> Tensor:
    return maps[..., : like.shape[2], : like.shape[3], : like.shape[4]]
