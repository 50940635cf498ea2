"""What one training step does, and all the state that the next one needs."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from genunet.networks.build import build_network
from genunet.networks.config import Form, span
from genunet.networks.genunet import GenUNet
from genunet.networks.layers import Lattice
from genunet.networks.network import Lesson, Outputs
from genunet.training.adversary import Adversary
from genunet.training.appearance import Appearance
from genunet.training.cases import Case
from genunet.training.checkpoint import Position, read_checkpoint, write_checkpoint
from genunet.training.descent import Descent
from genunet.training.hardware import has_fast_bf16, keep_small_maps_in_fp32
from genunet.training.loss import ExpLogLoss
from genunet.training.patches import PatchSampler
from genunet.training.ranks import ALONE, Ranks
from genunet.training.settings import NORM_STEPS, Settings
from genunet.training.tensors import to_device

MAX_GRADIENT_NORM = 2.0
MOMENTUM_BEFORE_FREEZING = 1 / NORM_STEPS
STOP_RULE_STEPS = 10  # asking makes the CPU wait for the GPU


class Trainer:
    def __init__(
        self, settings: Settings, cases: list[Case], device: torch.device, ranks: Ranks = ALONE
    ) -> None:
        self.settings, self.device, self.ranks = settings, device, ranks
        self.position = Position(cut=settings.network.named(settings.pruning.form))
        torch.manual_seed(settings.seed)
        self.network = build_network(settings.network)
        self.modules = nn.ModuleDict({"network": self.network})
        self.adversary = None
        if settings.network.has_branch and settings.network.generator.is_adversarial:
            self.adversary = self.modules["adversary"] = Adversary(
                settings.network, settings.branch
            )
        self.modules.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.sampler = PatchSampler(cases, settings, device)
        counts = np.sum([case.facts["counts"] for case in cases], axis=0).tolist()
        self.loss = ExpLogLoss(settings.loss, counts).to(device)
        self.bf16 = settings.optimizer.mixed_precision and has_fast_bf16(device)
        if self.bf16 and device.type == "cpu":
            keep_small_maps_in_fp32(self.modules)
        self.descent = Descent(settings.optimizer, self.network, self.adversary)
        self._fifth_level: Tensor | None = None

    @property
    def progress(self) -> float:
        return min(self.settings.budget.spent(self.position.step, self.position.seconds), 1.0)

    @property
    def form(self) -> Form:
        """The one that the model would run in if training ended now."""
        return self.settings.served_form(self.position.cut)

    def step(self) -> dict[str, Tensor]:
        """Learn from one batch; give figures to log, still on the device."""
        image, lesson = self.draw()
        self._enter_training_mode()
        with torch.autocast(self.device.type, torch.bfloat16, self.bf16):
            outputs = self.network.supervised(image, lesson)
            self._fifth_level = outputs.branch.fifth_level.detach() if outputs.branch else None
            game, figures = self._play()
        loss = self.loss.of_all(outputs, lesson.target, lesson.lattice)
        self._descend(loss + game)
        position = self.position
        position.step += 1
        asking = figures and position.step % STOP_RULE_STEPS == 0
        if asking and self.adversary and self.adversary.should_stop(self.progress):
            position.adversary_stopped_at = position.step
        figures |= {"loss": loss} | _signs(outputs)
        return {name: figure.detach().float().mean() for name, figure in figures.items()}

    def _enter_training_mode(self) -> None:
        """A few patches give batch norm noisy statistics, which the weights come to lean on."""
        self.modules.train()
        if (share := self.settings.optimizer.freeze_norm_after) < 1:
            # A budget in minutes cannot be checked beforehand for enough steps.
            early = bool(self.settings.budget.minutes and share) and self.position.step < NORM_STEPS
            for layer in self.modules.modules():
                if isinstance(layer, nn.BatchNorm3d):
                    layer.momentum = MOMENTUM_BEFORE_FREEZING
                    layer.train(early or self.progress < share)

    def draw(self) -> tuple[Tensor, Lesson]:
        """The next step's batch, which depends on neither the network nor the loss."""
        settings = self.settings
        # Chance depends on the step alone, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([settings.seed, self.position.step, self.ranks.index])
        torch.manual_seed(rng.integers(2**63))
        appearance = Appearance(settings.augmentation, settings.data.spacing_mm, rng)
        image, target = appearance(*self.sampler.draw(rng))
        branch_on = to_device(rng.random(len(image)) >= settings.branch.off_share, self.device)
        strides = span(settings.network.stem_stride, settings.network.slicewise)
        i, j, k = rng.integers(strides).tolist()
        lattice = Lattice(strides, (i, j, k))
        lesson = Lesson(self.position.cut, lattice, branch_on, target, self.form is Form.FULL)
        return image.contiguous(memory_format=torch.channels_last_3d), lesson

    def _play(self) -> tuple[Tensor | float, dict[str, Tensor]]:
        """The adversarial losses, and the figures of a game that is still on."""
        stopped = self.position.adversary_stopped_at is not None
        if self.adversary is None or self._fifth_level is None or stopped:
            return 0.0, {}
        assert isinstance(self.network, GenUNet)
        game = self.adversary.play(self.network.generator, self._fifth_level)
        loss = game.discriminator + self.settings.branch.adversarial_weight * game.generator
        return loss, {"discriminator_accuracy": game.accuracy}

    def _descend(self, loss: Tensor) -> None:
        self.modules.zero_grad()  # to None, so that what is pruned is neither updated nor decayed
        loss.backward()
        gradients = [w.grad for w in self.modules.parameters() if w.grad is not None]
        statistics = [b for b in self.modules.buffers() if b.is_floating_point()]
        self.ranks.average(gradients + statistics)
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        self.descent.step(self.progress)

    @torch.no_grad()
    def branch_signs(self) -> dict[str, float]:
        """Whether the branch is alive, judged on the last batch."""
        if self._fifth_level is None:
            return {}
        assert isinstance(self.network, GenUNet)
        generator = self.network.generator.train()
        samples = torch.stack([generator(self._fifth_level.float()) for _ in range(4)])
        signs = {"sample_variance": samples.var(0).mean().item()}
        if self.adversary:
            signs["discriminator_error"] = self.adversary.running_error.item()
        return signs

    def save(self, path: Path) -> None:
        write_checkpoint(path, self.modules.state_dict() | self.descent.state(), self.position)

    def load(self, path: Path) -> None:
        tensors, self.position = read_checkpoint(path)
        self.descent.take_state(tensors)
        self.modules.load_state_dict(tensors)


def _signs(outputs: Outputs) -> dict[str, Tensor]:
    if (branch := outputs.branch) is None:
        return outputs.penalties
    return {"fusion_weight": branch.fusion_weight} | (
        {} if branch.kl is None else {"kl": branch.kl}
    )
