"""FCN-32s, -16s and -8s (Long, Shelhamer and Darrell, 2015) in 3D."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from genunet.imaging.labels import CLASSES
from genunet.networks.baselines import vgg
from genunet.networks.baselines.size import Size

SKIPS_BY_STRIDE = {32: 0, 16: 1, 8: 2}


class FCN(nn.Module):
    """Scores from every 32nd voxel, refined by those of finer stages down to `stride`."""

    def __init__(self, size: Size, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.stages = vgg.encoder(size)
        widths, classes = size.level_widths, len(CLASSES)
        # VGG's 7x7 layer of 4096 channels would have 700 million weights in 3D.
        hidden = 2 * widths[-1]
        self.context = nn.Conv3d(widths[-1], hidden, 3, padding=1)
        # Unnormalized, its logits grow until no gradient is left. A patch has too few voxels here
        # for batch statistics, so each voxel's channels are normalized.
        self.classifier = nn.Sequential(
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            nn.Linear(hidden, classes),
        )
        self.skips = nn.ModuleList(
            nn.Conv3d(width, classes, 1) for width in widths[-2::-1][: SKIPS_BY_STRIDE[stride]]
        )

    def forward(self, image: Tensor) -> Tensor:
        maps, pooled = image, []
        for stage in self.stages:
            maps = vgg.pool(stage(maps))
            pooled.append(maps)
        with torch.autocast(image.device.type, enabled=False):  # too small for the CPU's bf16
            scores = self.classifier(self.context(maps.float()).movedim(1, -1)).movedim(-1, 1)
        for skip, finer in zip(self.skips, pooled[-2::-1], strict=False):
            scores = _enlarged(scores, 2, finer) + skip(finer)
        return _enlarged(scores, self.stride, image)


def _enlarged(scores: Tensor, factor: int, like: Tensor) -> Tensor:
    return vgg.cropped(functional.interpolate(scores, scale_factor=factor, mode="trilinear"), like)
