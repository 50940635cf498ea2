"""What fixes a network's shape, and which part of it runs. Nothing here needs torch."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, TypeAlias

from genunet.errors import UsageError
from genunet.networks.words import AnyCase

Triple: TypeAlias = tuple[int, int, int]

LEVELS = 5
DEEPEST_COLUMN = LEVELS - 1


class Form(AnyCase):
    """A way to run one set of weights, from the costliest to the cheapest."""

    FULL = "full"
    BRANCH_OFF = "branch-off"
    L1 = "L1"
    L2 = "L2"
    L3 = "L3"

    @property
    def last_column(self) -> int:
        return DEEPEST_COLUMN - {Form.L1: 1, Form.L2: 2, Form.L3: 3}.get(self, 0)

    @property
    def cheapness(self) -> int:
        return list(Form).index(self)


def span(length: int, slicewise: bool) -> Triple:
    """A kernel's or stride's length on each axis. The first runs across the axial slices."""
    return (1 if slicewise else length, length, length)


class Architecture(AnyCase):
    GENUNET = "genunet"
    UNET_PLUS_PLUS = "unet++"  # GenU-Net++'s backbone, with no branch
    FCN_8S = "fcn-8s"
    FCN_16S = "fcn-16s"
    FCN_32S = "fcn-32s"
    SEGNET = "segnet"
    ATTENTION_UNET = "attention-unet"
    VAE_UNET = "vae-unet"
    SEGRESNET = "segresnet"
    NNUNET = "nnunet"

    @property
    def is_nested(self) -> bool:
        """Whether it has U-Net++'s columns, and so can be pruned."""
        return self in (Architecture.GENUNET, Architecture.UNET_PLUS_PLUS)


class GeneratorKind(AnyCase):
    DCGAN = "dcgan"
    CVAE = "cvae"
    DCGAN_VAE = "dcgan-vae"

    @property
    def is_adversarial(self) -> bool:
        return self is not GeneratorKind.CVAE

    @property
    def is_variational(self) -> bool:
        return self is not GeneratorKind.DCGAN


class Upsampling(AnyCase):
    CUBIC = "cubic"
    TRANSPOSED = "transposed"


class Fusion(AnyCase):
    WEIGHTED = "weighted"
    AVERAGE = "average"


_CHOICES: dict[str, type[StrEnum]] = {
    "architecture": Architecture,
    "generator": GeneratorKind,
    "upsampling": Upsampling,
    "fusion": Fusion,
}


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
    architecture: Architecture = Architecture.GENUNET
    baseline_width: int | None = None  # a baseline's first level; None is its published width
    generator: GeneratorKind = GeneratorKind.DCGAN
    upsampling: Upsampling = Upsampling.CUBIC  # in the branch
    fusion: Fusion = Fusion.WEIGHTED
    slicewise: bool = False  # each axial slice is seen alone

    def __post_init__(self) -> None:
        for name, kind in _CHOICES.items():  # stored configurations hold plain strings
            object.__setattr__(self, name, kind(getattr(self, name)))
        branch = (self.branch_width, self.noise_channels, self.condition_channels)
        if not all(1 <= width <= 1024 for width in (*self.widths, *self.inner_widths, *branch)):
            raise ValueError("widths and channel counts must be from 1 to 1024")
        if self.stem_stride not in (1, 2):
            raise ValueError("stem_stride must be 1 or 2")
        if not -1 <= self.cubic_a <= 1:
            raise ValueError("cubic_a must be from -1 to 1")
        if self.baseline_width is not None and not 1 <= self.baseline_width <= 256:
            raise ValueError("baseline_width must be from 1 to 256")
        if self.slicewise and not self.architecture.is_nested:
            raise ValueError(f"slicewise is for genunet and unet++, not {self.architecture}")

    @property
    def has_branch(self) -> bool:
        return self.architecture is Architecture.GENUNET

    @property
    def fifth_level_stride(self) -> int:
        return self.stem_stride << DEEPEST_COLUMN

    @property
    def forms(self) -> tuple[Form, ...]:
        if not self.architecture.is_nested:
            return (Form.FULL,)
        return tuple(form for form in Form if self.named(form) is form)

    def runs_branch(self, form: Form) -> bool:
        return self.has_branch and form is Form.FULL

    def named(self, form: Form) -> Form:
        """With no branch to switch off, the full network is the branch-off one."""
        return Form.FULL if form is Form.BRANCH_OFF and not self.has_branch else form

    def offered(self, form: Form, trained: Collection[Form]) -> Form:
        """The form's name in this network, if the weights can run in it."""
        if (name := self.named(form)) in trained:
            return name
        if not self.architecture.is_nested:
            raise UsageError(f"{self.architecture} cannot be pruned; only genunet and unet++ can")
        raise UsageError(f"the model is not trained as {form}; it runs as {', '.join(trained)}")

    def width(self, level: int, column: int) -> int:
        outer = column == 0 or level + column == DEEPEST_COLUMN
        return self.widths[level] if outer else self.inner_widths[level]
