"""What one training step does, and all the state that the next one needs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from genunet.errors import UsageError
from genunet.files import replacing
from genunet.networks.genunet import GenUNet
from genunet.training.adversary import Adversary
from genunet.training.appearance import Appearance
from genunet.training.cases import Case
from genunet.training.hardware import trains_in_bf16
from genunet.training.loss import ExpLogLoss
from genunet.training.patches import PatchSampler, to_device
from genunet.training.schedule import learning_rate
from genunet.training.settings import Settings

MAX_GRADIENT_NORM = 2.0
DISCRIMINATOR_RATE = 0.1  # of the network's; at the same rate it wins outright
STOP_RULE_STEPS = 10  # asking makes the CPU wait for the GPU


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    adversary_stopped_at: int | None = None
    history: list[dict[str, float]] = field(default_factory=list)


class Trainer:
    def __init__(self, settings: Settings, cases: list[Case], device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.position = Position()
        torch.manual_seed(settings.seed)
        self.network = GenUNet(settings.network)
        self.adversary = Adversary(settings.network, settings.branch)
        self.modules = nn.ModuleDict({"network": self.network, "adversary": self.adversary})
        self.modules.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.sampler = PatchSampler(cases, settings, device)
        counts = np.sum([case.facts["counts"] for case in cases], axis=0).tolist()
        self.loss = ExpLogLoss(settings.loss, counts).to(device)
        mixed = settings.optimizer.mixed_precision
        self.bf16 = mixed and trains_in_bf16(device, settings.fifth_level_side)
        weights = list(self.network.parameters())
        self.optimizer = torch.optim.AdamW(
            [
                {"params": [w for w in weights if w.ndim > 1], "rate": 1.0},
                {"params": [w for w in weights if w.ndim == 1], "rate": 1.0, "weight_decay": 0},
                {
                    "params": self.adversary.parameters(),
                    "rate": DISCRIMINATOR_RATE,
                    "betas": (0.5, 0.999),
                },
            ],
            betas=(0.9, 0.99),
            weight_decay=settings.optimizer.weight_decay,
            fused=device.type == "cuda",
        )

    @property
    def progress(self) -> float:
        return min(self.settings.budget.spent(self.position.step, self.position.seconds), 1.0)

    def step(self) -> dict[str, Tensor]:
        """Learn from one batch; give figures to log, still on the device."""
        settings, position = self.settings, self.position
        # Chance depends on the step alone, so a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([settings.seed, position.step])
        torch.manual_seed(rng.integers(2**63))
        appearance = Appearance(settings.augmentation, settings.data.spacing_mm, rng)
        image, target = appearance(*self.sampler.draw(rng))
        branch_on = to_device(rng.random(len(image)) >= settings.branch.off_share, self.device)
        stride = settings.network.stem_stride
        i, j, k = rng.integers(stride, size=3).tolist()

        self.modules.train()
        with torch.autocast(self.device.type, torch.bfloat16, self.bf16):
            image = image.contiguous(memory_format=torch.channels_last_3d)
            outputs = self.network.supervised(image, branch_on, (i, j, k))
            game = self._adversarial_loss(outputs.fifth_level)
        loss = self.loss.of_all(outputs, target, stride, (i, j, k))
        self.optimizer.zero_grad()
        (loss + game).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        for group in self.optimizer.param_groups:
            group["lr"] = group["rate"] * learning_rate(settings.optimizer, self.progress)
        self.optimizer.step()

        position.step += 1
        playing = position.adversary_stopped_at is None and position.step % STOP_RULE_STEPS == 0
        if playing and self.adversary.should_stop(self.progress):
            position.adversary_stopped_at = position.step
        self._fifth_level = outputs.fifth_level.detach()
        return {"loss": loss.detach(), "fusion_weight": outputs.fusion_weight.detach().mean()}

    def _adversarial_loss(self, features: Tensor) -> Tensor | float:
        if self.position.adversary_stopped_at is not None:
            return 0.0
        discriminator, generator = self.adversary.losses(self.network.generator, features)
        return discriminator + self.settings.branch.adversarial_weight * generator

    @torch.no_grad()
    def branch_signs(self) -> dict[str, float]:
        """Whether the branch is alive, judged on the last batch."""
        self.network.train()
        samples = torch.stack([self.network.generator(self._fifth_level.float()) for _ in range(4)])
        return {
            "sample_variance": samples.var(0).mean().item(),
            "discriminator_error": self.adversary.running_error.item(),
        }

    def save(self, path: Path) -> None:
        tensors = dict(self.modules.state_dict())
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{key}": value for key, value in state.items()}
        tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
        with replacing(path) as partial:
            partial.write_bytes(save(tensors, {"position": json.dumps(asdict(self.position))}))

    def load(self, path: Path) -> None:
        tensors, self.position = read_checkpoint(path)
        weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        saved = self.optimizer.state_dict()
        for name in [name for name in tensors if name.startswith("optimizer.")]:
            _, index, key = name.split(".")
            value = tensors.pop(name)
            if value.ndim:  # fused Adam needs its moments laid out as the weights are
                value = torch.empty_like(weights[int(index)]).copy_(value)
            saved["state"].setdefault(int(index), {})[key] = value
        self.optimizer.load_state_dict(saved)
        self.modules.load_state_dict(tensors)


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], Position]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return tensors, Position(**json.loads(file.metadata()["position"]))
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged ({error})") from error
