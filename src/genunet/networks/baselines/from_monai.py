"""The baselines that MONAI has."""

from types import ModuleType
from typing import Any

from torch import nn

from genunet.errors import UsageError
from genunet.imaging.exam import Sequence
from genunet.networks.baselines.size import Size

NNUNET_GREATEST_GROWTH = 10  # from 32 channels to 320


def monai_networks() -> ModuleType:
    try:
        from monai.networks import nets
    except ModuleNotFoundError as error:
        raise UsageError("this architecture needs MONAI; run: pip install monai") from error
    return nets


def common_arguments(size: Size) -> dict[str, Any]:
    return {"spatial_dims": 3, "in_channels": len(Sequence), "out_channels": size.outputs}


def attention_unet(size: Size) -> nn.Module:
    """Oktay et al., 2018."""
    if size.width < 2:
        raise UsageError("attention-unet needs a network.baseline_width of at least 2")
    widths = [size.width << level for level in range(len(size.level_widths))]
    network = monai_networks().AttentionUnet(
        **common_arguments(size), channels=widths, strides=[2] * (len(widths) - 1)
    )
    for name, module in list(network.named_modules()):  # it has no option for these
        if isinstance(module, nn.InstanceNorm3d):
            network.set_submodule(name, nn.BatchNorm3d(module.num_features))
    return _sized(network, size)


def segresnet(size: Size) -> nn.Module:
    """Myronenko, 2018, without the autoencoder."""
    network = monai_networks().SegResNet(
        **common_arguments(size), init_filters=size.width, norm="batch"
    )
    return _sized(network, size)


def plain_unet(size: Size) -> nn.Module:
    """nnU-Net's network (Isensee et al., 2021), without its planning and deep supervision."""
    levels = len(size.level_widths)
    network = monai_networks().DynUNet(
        **common_arguments(size),
        filters=[size.width * min(2**level, NNUNET_GREATEST_GROWTH) for level in range(levels)],
        kernel_size=[3] * levels,
        strides=[1] + [2] * (levels - 1),
        upsample_kernel_size=[2] * (levels - 1),
        norm_name="batch",
    )
    sized = _sized(network, size)
    # MONAI holds each block under two names, and safetensors refuses to save a tensor twice.
    for alias in ("input_block", "downsamples", "bottleneck", "upsamples"):
        delattr(network, alias)
    return sized


def _sized(network: nn.Module, size: Size) -> nn.Module:
    size.stride_first_convolution(network)
    return nn.Sequential(network, size.finish())
