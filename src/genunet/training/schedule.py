"""The learning rate over a run."""

import math
from typing import Annotated, Literal

from pydantic import Field

from genunet.training.section import NonNegative, Positive, Section, Share


class Optimizer(Section):
    kind: Literal["adam", "muon"] = "adam"
    learning_rate: Positive = 3e-3
    weight_decay: NonNegative = 0.1
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.03
    warmup_kind: Literal["gradual", "constant"] = "gradual"
    decay: Literal["sine", "exponential"] = "sine"
    freeze_norm_after: Share = 1.0
    mixed_precision: bool = True


FLOOR = 0.01  # of the full rate: where a gradual warm-up starts and both decays end
CONSTANT_WARMUP = 0.1  # the paper's example: 0.01, then 0.1


def learning_rate(settings: Optimizer, progress: float) -> float:
    """A warm-up, then a decay from the full rate. `progress` runs from 0 to 1."""
    if progress < settings.warmup:
        gradual = settings.warmup_kind == "gradual"
        share = _above_floor(progress / settings.warmup) if gradual else CONSTANT_WARMUP
    elif settings.decay == "exponential":
        share = FLOOR ** ((progress - settings.warmup) / (1 - settings.warmup))
    else:
        angle = math.pi * (progress - settings.warmup) / (1 - settings.warmup)
        share = _above_floor((1 + math.cos(angle)) / 2)
    return settings.learning_rate * share


def _above_floor(share: float) -> float:
    return FLOOR + (1 - FLOOR) * share
