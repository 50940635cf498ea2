"""The learning rate over a run."""

import math
from typing import Annotated

from pydantic import Field

from genunet.training.section import NonNegative, Positive, Section


class Optimizer(Section):
    learning_rate: Positive = 3e-3
    weight_decay: NonNegative = 0.1
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.03
    mixed_precision: bool = True


FLOOR = 0.01


def learning_rate(settings: Optimizer, progress: float) -> float:
    """A gradual warm-up, then half a sine wave down. `progress` runs from 0 to 1."""
    if progress < settings.warmup:
        share = progress / settings.warmup
    else:
        share = (1 + math.cos(math.pi * (progress - settings.warmup) / (1 - settings.warmup))) / 2
    return settings.learning_rate * (FLOOR + (1 - FLOOR) * share)
