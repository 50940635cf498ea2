"""What fixes a network's shape, and which part of it runs. Nothing here needs torch."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

LEVELS = 5
DEEPEST_COLUMN = LEVELS - 1


class Form(StrEnum):
    """A way to run one set of weights, from the costliest to the cheapest."""

    FULL = "full"
    BRANCH_OFF = "branch-off"
    L1 = "L1"
    L2 = "L2"
    L3 = "L3"

    @property
    def last_column(self) -> int:
        return DEEPEST_COLUMN - {Form.L1: 1, Form.L2: 2, Form.L3: 3}.get(self, 0)


@dataclass(frozen=True)
class NetworkConfig:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    widths: tuple[int, int, int, int, int] = (32, 64, 96, 128, 128)  # the outer U, by level
    inner_widths: tuple[int, int, int] = (16, 32, 48)  # the nested nodes inside it
    stem_stride: int = 2
    branch_width: int = 32
    noise_channels: int = 16
    condition_channels: int = 8
    cubic_a: float = -0.5

    def __post_init__(self) -> None:
        branch = (self.branch_width, self.noise_channels, self.condition_channels)
        if not all(1 <= width <= 1024 for width in (*self.widths, *self.inner_widths, *branch)):
            raise ValueError("widths and channel counts must be from 1 to 1024")
        if self.stem_stride not in (1, 2):
            raise ValueError("stem_stride must be 1 or 2")
        if not -1 <= self.cubic_a <= 1:
            raise ValueError("cubic_a must be from -1 to 1")

    def width(self, level: int, column: int) -> int:
        outer = column == 0 or level + column == DEEPEST_COLUMN
        return self.widths[level] if outer else self.inner_widths[level]
