"""The DCGAN game of Formula 5, and the rule that ends it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

from genunet.networks.config import NetworkConfig
from genunet.networks.generators import Discriminator, Generator
from genunet.training.settings import Branch

MEMORY = 0.98  # the running error spans about 50 steps


class Round(NamedTuple):
    """Each loss reaches only its own player's weights."""

    discriminator: Tensor
    generator: Tensor
    accuracy: Tensor  # the discriminator's, on real and generated maps alike


class Adversary(nn.Module):
    running_error: Tensor  # how often generated maps are taken for real ones

    def __init__(self, network: NetworkConfig, settings: Branch) -> None:
        super().__init__()
        self.settings = settings
        self.discriminator = Discriminator(network)
        self.register_buffer("running_error", torch.zeros(()))

    def play(self, generator: Generator, features: Tensor) -> Round:
        real = features.detach()
        generated = generator(real)
        on_real = self.discriminator(real).float()
        on_generated = self.discriminator(generated.detach()).float()
        frozen = {name: value.detach() for name, value in self.discriminator.named_parameters()}
        fooled = functional_call(self.discriminator, frozen, generated).float()
        error = (on_generated > 0).float().mean()
        self.running_error.lerp_(error, 1 - MEMORY)
        return Round(
            discriminator=softplus(-on_real).mean() + softplus(on_generated).mean(),
            # It maximizes log D(G(z)): the same goal, with a gradient while it is losing.
            generator=softplus(-fooled).mean(),
            accuracy=((on_real > 0).float().mean() + 1 - error) / 2,
        )

    def should_stop(self, progress: float) -> bool:
        """An untrained discriminator errs too, so the rule waits out a warm-up."""
        warmed_up = progress >= self.settings.stop_after
        return warmed_up and self.running_error.item() > self.settings.stop_error
