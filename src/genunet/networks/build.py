"""Any architecture, from its configuration."""

from collections.abc import Sequence

from torch import Tensor

from genunet.networks.baselines import build_baseline
from genunet.networks.config import Form, NetworkConfig
from genunet.networks.genunet import GenUNet
from genunet.networks.network import Lesson, Network, Outputs, softmax


def build_network(config: NetworkConfig) -> Network:
    return GenUNet(config) if config.architecture.is_nested else Baseline(config)


class Baseline(Network):
    """A module that gives logits, and has one form."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.body = build_baseline(config)

    def answers(self, image: Tensor, forms: Sequence[Form]) -> list[Tensor]:
        return [softmax(self.body(image))]

    def supervised(self, image: Tensor, lesson: Lesson) -> Outputs:
        if forward_training := getattr(self.body, "forward_training", None):
            logits, penalties = forward_training(image)
            return Outputs(softmax(logits), penalties=penalties)
        return Outputs(softmax(self.body(image)))
