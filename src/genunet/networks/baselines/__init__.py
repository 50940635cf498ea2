"""The networks that GenU-Net++ is compared with.

All use batch normalization, whatever their authors chose: they learn from patches and then see a
whole brain in one pass, and statistics taken from each input would differ between the two.
"""

from torch import nn

from genunet.networks.baselines import from_monai
from genunet.networks.baselines.fcn import FCN
from genunet.networks.baselines.segnet import SegNet
from genunet.networks.baselines.size import Size
from genunet.networks.baselines.vae_unet import VaeUNet
from genunet.networks.config import Architecture, NetworkConfig

_BUILDERS_AND_PUBLISHED_WIDTHS = {
    Architecture.FCN_8S: (lambda size: FCN(size, 8), 64),
    Architecture.FCN_16S: (lambda size: FCN(size, 16), 64),
    Architecture.FCN_32S: (lambda size: FCN(size, 32), 64),
    Architecture.SEGNET: (SegNet, 64),
    Architecture.ATTENTION_UNET: (from_monai.attention_unet, 16),
    Architecture.VAE_UNET: (VaeUNet, 32),
    Architecture.SEGRESNET: (from_monai.segresnet, 32),
    Architecture.NNUNET: (from_monai.plain_unet, 32),
}


def build_baseline(config: NetworkConfig) -> nn.Module:
    """Sequences in, logits out. Each side must be a multiple of 16 voxels.

    Without `baseline_width` a network has its published width and starts at full resolution.
    With it, the network is sized like GenU-Net++: that width, and the same `stem_stride`.
    """
    build, published_width = _BUILDERS_AND_PUBLISHED_WIDTHS[config.architecture]
    if config.baseline_width is None:
        return build(Size(published_width, 1))
    return build(Size(config.baseline_width, config.stem_stride))
