"""What makes mask maps from the fifth level's features, and the discriminator that judges them."""

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

from genunet.networks.branch import block
from genunet.networks.config import NetworkConfig, span
from genunet.networks.layers import activation, neighborhood

LOG_DEVIATION_RANGE = (-5.0, 2.0)


class Generator(nn.Module):
    """Gaussian noise and the fifth level's features to mask maps of the features' shape."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        features, width = config.widths[-1], config.branch_width
        self.noise_channels = config.noise_channels
        # Narrow, or the generator would fool the discriminator by copying its condition.
        self.condition = nn.Conv3d(features, config.condition_channels, 1)
        self.body = nn.Sequential(
            block(config.condition_channels + config.noise_channels, width, config.slicewise),
            block(width, width, config.slicewise),
            nn.Conv3d(width, features, 1),
            activation(),
        )

    def forward(self, features: Tensor) -> Tensor:
        condition = self.condition(features)
        return self._mask_maps(condition, self._noise(condition))

    def _noise(self, condition: Tensor) -> Tensor:
        """Inference takes the noise's mean, so that it is repeatable."""
        noise = condition.new_zeros(condition.shape[0], self.noise_channels, *condition.shape[2:])
        return noise.normal_() if self.training else noise

    def _mask_maps(self, condition: Tensor, noise: Tensor) -> Tensor:
        return self.body(torch.cat([condition, noise.to(condition.dtype)], 1))


class VariationalGenerator(Generator):
    """A CVAE: the noise comes from a prior, which learns to foresee a label-aware posterior."""

    def __init__(self, classes: int, config: NetworkConfig) -> None:
        super().__init__(config)
        condition, width, moments = (
            config.condition_channels,
            config.branch_width,
            2 * config.noise_channels,
        )
        self.label_cell = span(config.fifth_level_stride // 2, config.slicewise)
        self.prior = neighborhood(condition, moments, config.slicewise, bias=True)
        self.label_encoder = nn.Sequential(
            neighborhood(classes - 1, width, config.slicewise, stride=2, bias=True), activation()
        )
        self.posterior = neighborhood(condition + width, moments, config.slicewise, bias=True)

    def from_posterior(self, features: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Mask maps drawn with the labels in sight, and the KL divergence in nats per latent."""
        condition = self.condition(features)
        # The root lifts the tiny share of a cell that most tumor tissue takes.
        shares = functional.avg_pool3d(target[:, 1:], self.label_cell).clamp(min=0).sqrt()
        labels = self.label_encoder(shares)
        posterior = _gaussian(self.posterior(torch.cat([condition, labels], 1)))
        kl = kl_divergence(posterior, _gaussian(self.prior(condition))).mean()
        return self._mask_maps(condition, posterior.rsample()), kl

    def _noise(self, condition: Tensor) -> Tensor:
        moments = self.prior(condition)
        # No gradient: only KL shapes the prior, or the other losses would squeeze out its spread.
        return _gaussian(moments).sample() if self.training else moments[:, : self.noise_channels]


def _gaussian(moments: Tensor) -> Normal:
    mean, log_deviation = moments.float().chunk(2, 1)
    return Normal(mean, log_deviation.clamp(*LOG_DEVIATION_RANGE).exp(), validate_args=False)


def build_generator(classes: int, config: NetworkConfig) -> Generator:
    if config.generator.is_variational:
        return VariationalGenerator(classes, config)
    return Generator(config)


class Discriminator(nn.Sequential):
    """For each place in a fifth-level map, the logit that it is real and not generated."""

    def __init__(self, config: NetworkConfig) -> None:
        width = config.branch_width
        super().__init__(
            nn.Conv3d(config.widths[-1], width, 1),
            nn.LeakyReLU(0.2),
            neighborhood(width, width, config.slicewise, bias=True),
            nn.LeakyReLU(0.2),
            nn.Conv3d(width, 1, 1),
        )
