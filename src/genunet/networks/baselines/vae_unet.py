"""VAE U-Net (Myronenko, 2018): SegResNet, whose encoder must also redraw the image in training."""

from copy import deepcopy
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from genunet.networks.baselines.from_monai import common_arguments, monai_networks
from genunet.networks.baselines.size import Size

RECONSTRUCTION_WEIGHT = KL_WEIGHT = 0.1
LATENT_SIZE = 128
CODE_SIDE = 2  # the encoder's maps are pooled to this, so that any size of patch will do


class VaeUNet(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.stem_stride = size.stem_stride
        self.parts = parts = monai_networks().SegResNetVAE(
            **common_arguments(size),
            input_image_size=[16 * CODE_SIDE] * 3,
            vae_nz=LATENT_SIZE,
            init_filters=size.width,
            norm="batch",
        )
        size.stride_first_convolution(parts)
        self.finish = size.finish()
        # MONAI's two decoders share their layers, which would mix their batch statistics.
        steps = chain.from_iterable(zip(parts.up_samples, parts.up_layers, strict=True))
        self.redraw = nn.Sequential(*deepcopy(list(steps)))

    def forward(self, image: Tensor) -> Tensor:
        return self._logits_and_code(image)[0]

    def forward_training(self, image: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The logits, and the autoencoder's weighted losses."""
        logits, code = self._logits_and_code(image)
        with torch.autocast(image.device.type, enabled=False):  # too small for the CPU's bf16
            sample, kl = self._sample(code.float())
        redrawn = self.parts.vae_conv_final(self.redraw(sample)).float()
        original = functional.avg_pool3d(image.float(), self.stem_stride)
        error = functional.mse_loss(redrawn, original)
        return logits, {"reconstruction": RECONSTRUCTION_WEIGHT * error, "kl": KL_WEIGHT * kl}

    def _logits_and_code(self, image: Tensor) -> tuple[Tensor, Tensor]:
        code, skips = self.parts.encode(image)
        return self.finish(self.parts.decode(code, skips[::-1])), code

    def _sample(self, code: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.parts
        pooled = functional.adaptive_avg_pool3d(parts.vae_down(code), CODE_SIDE)
        mean = parts.vae_fc1(pooled.flatten(1))
        deviation = functional.softplus(parts.vae_fc2(pooled.flatten(1))) + 1e-4
        kl = 0.5 * (mean**2 + deviation**2 - 2 * deviation.log() - 1).mean()
        drawn = parts.vae_fc3(mean + deviation * torch.randn_like(mean)).relu()
        maps = parts.vae_fc_up_sample(drawn.reshape(pooled.shape))
        return functional.interpolate(maps, code.shape[2:], mode="trilinear"), kl
