"""SegNet (Badrinarayanan, Kendall and Cipolla, 2017) in 3D."""

from torch import Tensor, nn
from torch.nn import functional

from genunet.networks.baselines import vgg
from genunet.networks.baselines.size import Size

TIE = 0.01


class SegNet(nn.Module):
    """The decoder learns from the encoder only where each pooling found its maximum."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.encoder = vgg.encoder(size)
        self.decoder, above = nn.ModuleList(), size.width
        for width, count in vgg.stage_shapes(size):
            self.decoder.insert(0, vgg.stage([width] * count + [above]))
            above = width
        self.head = nn.Sequential(nn.Conv3d(size.width, size.outputs, 1), size.finish())

    def forward(self, image: Tensor) -> Tensor:
        maps, places = image, []
        for stage in self.encoder:
            features = stage(maps)
            maps = vgg.pool(features)
            places.append(places_of_maxima(features.detach(), maps.detach()))
        for stage, where in zip(self.decoder, reversed(places), strict=True):
            maps = stage(unpool(maps, where))
        return self.head(maps)


def places_of_maxima(features: Tensor, pooled: Tensor) -> Tensor:
    """1 at each window's maximum, fading to 0 within TIE below it.

    With bare indices, rounding would settle near ties, and two runtimes would disagree.
    """
    return (1 - (_doubled(pooled, features) - features) / TIE).clamp(min=0)


def unpool(maps: Tensor, places: Tensor) -> Tensor:
    return _doubled(maps, places) * places


def _doubled(maps: Tensor, like: Tensor) -> Tensor:
    return vgg.cropped(functional.interpolate(maps, scale_factor=2, mode="nearest"), like)
