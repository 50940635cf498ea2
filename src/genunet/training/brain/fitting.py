"""The training loop, which runs for a set time and resumes from its checkpoint."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from genunet.files import replacing
from genunet.networks.brain import BrainNet
from genunet.training.brain.samples import Samples
from genunet.training.hardware import has_fast_bf16, training_device
from genunet.training.schedule import learning_rate
from genunet.training.settings import Optimizer

OPTIMIZER = Optimizer(learning_rate=8e-3, weight_decay=0.05, warmup=0.02)
FROZEN_STATISTICS_FROM = 0.8  # so that the last steps see batch norm as users will
CHECKPOINT_SECONDS = 60


@dataclass
class Checkpoint:
    """The optimizers' momenta are left out: they come back within a few steps."""

    network: BrainNet = field(default_factory=BrainNet)
    steps: int = 0
    seconds: float = 0.0

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        tensors = load_file(path)
        checkpoint = cls(steps=int(tensors.pop("steps")), seconds=float(tensors.pop("seconds")))
        checkpoint.network.load_state_dict(tensors)
        return checkpoint

    def write(self, path: Path) -> None:
        tensors = {name: t.contiguous() for name, t in self.network.state_dict().items()}
        position = {"steps": torch.tensor(self.steps), "seconds": torch.tensor(self.seconds)}
        with replacing(path) as partial:
            save_file(tensors | position, partial)


class Learner:
    """Muon for the wide kernels, where it needs fewer steps than AdamW; AdamW for the rest."""

    def __init__(self, network: BrainNet) -> None:
        self.network = network.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.bf16 = has_fast_bf16(training_device("cpu"))
        self.norms = [m for m in network.modules() if isinstance(m, nn.BatchNorm3d)]
        for norm in self.norms:
            norm.momentum = 0.02
        self.kernels = {
            p: _matrix(p.detach()) for p in network.parameters() if p.shape[2:3] == (3,)
        }
        others = [p for p in network.parameters() if p not in self.kernels]
        self.optimizers = (
            torch.optim.Muon(
                list(self.kernels.values()),
                weight_decay=OPTIMIZER.weight_decay,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(others, weight_decay=0),
        )

    def step(self, images: Tensor, targets: Tensor, progress: float) -> float:
        for norm in self.norms:
            norm.train(progress < FROZEN_STATISTICS_FROM)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            logits = self.network(images)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), targets)
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 0.5)
        for kernel, matrix in self.kernels.items():
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(OPTIMIZER, progress)
            optimizer.step()
        return loss.item()


def fit(
    state: Checkpoint, samples: Samples, seconds: float, path: Path, report: Callable[[float], None]
) -> None:
    """Train until `seconds` are spent in all; report the mean loss at each checkpoint."""
    learner = Learner(state.network)
    while state.seconds < seconds:
        started, losses = time.monotonic() - state.seconds, []
        until = min(state.seconds + CHECKPOINT_SECONDS, seconds)
        while state.seconds < until:
            losses.append(learner.step(*samples.batch(), state.seconds / seconds))
            state.seconds = time.monotonic() - started
        state.steps += len(losses)
        state.write(path)
        report(sum(losses) / len(losses))


def _matrix(kernel: Tensor) -> Tensor:
    """A channels-last kernel's own memory, with one row for each output."""
    return kernel.movedim(1, -1).view(len(kernel), -1)
