"""What the trainer, the exporter and the runtimes need of any architecture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from genunet.networks.config import Form, NetworkConfig
from genunet.networks.layers import Lattice


@dataclass(frozen=True)
class Lesson:
    """What one training step asks of a network."""

    form: Form  # the costliest that is still trained
    lattice: Lattice  # deep supervision needs no more voxels, at a fraction of the cost
    branch_on: Tensor  # 1 or 0 for each sample
    target: Tensor  # for a variational generator's posterior alone
    fused_leads: bool = False


@dataclass(frozen=True)
class BranchOutputs:
    """Probabilities here lie on the lesson's lattice."""

    own: Tensor
    second: Tensor  # the fused answer, or the backbone's where the fused one leads
    fusion_weight: Tensor  # before the branch is switched off for any sample
    fifth_level: Tensor
    reconstruction: Tensor | None = None  # decoded from the posterior, which saw the labels
    kl: Tensor | None = None


@dataclass(frozen=True)
class Outputs:
    """Everything that a training step learns from. Probabilities are float32."""

    leading: Tensor  # the only answer that is not cut to the lesson's lattice
    shallow: list[Tensor] = field(default_factory=list)  # the other heads', by column
    branch: BranchOutputs | None = None
    penalties: dict[str, Tensor] = field(default_factory=dict)  # weighted already


class Network(nn.Module, ABC):
    """Sequences in, tissue probabilities out. Each side must be a multiple of 16 voxels."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.forms = config.forms  # whoever loads weights narrows these to the trained ones

    def forward(self, image: Tensor, form: Form = Form.FULL) -> Tensor:
        """What the form prunes is not computed."""
        return self.answers(image, [self.config.offered(form, self.forms)])[0]

    @abstractmethod
    def answers(self, image: Tensor, forms: Sequence[Form]) -> list[Tensor]:
        """Each form's probabilities; what they share is computed once."""

    @abstractmethod
    def supervised(self, image: Tensor, lesson: Lesson) -> Outputs: ...


def softmax(logits: Tensor) -> Tensor:
    return logits.softmax(1, dtype=torch.float32)
