"""Moving the weights along their gradients: AdamW, and on request Muon for the kernels."""

import torch
from torch import Tensor, nn

from genunet.training.muon import Muon
from genunet.training.schedule import Optimizer, learning_rate

DISCRIMINATOR_RATE = 0.1  # of the network's; at the same rate it wins outright
PREFIXES = ("optimizer", "muon")  # of their states' names in a checkpoint


class Descent:
    def __init__(
        self, settings: Optimizer, network: nn.Module, adversary: nn.Module | None
    ) -> None:
        """The modules must be on their device, with channels last."""
        self.settings = settings
        weights = list(network.parameters())
        muon = settings.kind == "muon"
        kernels = [w for w in weights if muon and w.ndim == 5 and w.shape[-1] == 3]
        others = [w for w in weights if not any(w is kernel for kernel in kernels)]
        of_adversary = adversary.parameters() if adversary else []
        groups = [
            {"params": [w for w in others if w.ndim > 1], "rate": 1.0},
            {"params": [w for w in others if w.ndim <= 1], "rate": 1.0, "weight_decay": 0},
            {"params": of_adversary, "rate": DISCRIMINATOR_RATE, "betas": (0.5, 0.999)},
        ]
        decay = settings.weight_decay
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=decay, fused=True)
        ]
        if kernels:
            self.optimizers.append(Muon(kernels, {"rate": 1.0, "weight_decay": decay}))

    def step(self, progress: float) -> None:
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["rate"] * learning_rate(self.settings, progress)
            optimizer.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{prefix}.{index}.{key}": value
            for prefix, optimizer in zip(PREFIXES, self.optimizers, strict=False)
            for index, state in optimizer.state_dict()["state"].items()
            for key, value in state.items()
        }

    def take_state(self, tensors: dict[str, Tensor]) -> None:
        """Load what `state` gave, and remove it from the tensors."""
        for prefix, optimizer in zip(PREFIXES, self.optimizers, strict=False):
            weights = [weight for group in optimizer.param_groups for weight in group["params"]]
            saved = optimizer.state_dict()
            for name in [name for name in tensors if name.startswith(f"{prefix}.")]:
                _, index, key = name.split(".")
                value = tensors.pop(name)
                if value.ndim:  # fused Adam needs its moments laid out as the weights are
                    value = torch.empty_like(weights[int(index)]).copy_(value)
                saved["state"].setdefault(int(index), {})[key] = value
            optimizer.load_state_dict(saved)
