"""Training settings: a preset, overlaid by a TOML file, overlaid by options."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from genunet.errors import UsageError
from genunet.networks.config import Form, NetworkConfig
from genunet.networks.words import word_among
from genunet.training.data_settings import PAPER_AUGMENTATION, Augmentation, Data
from genunet.training.faults import explain, switches_for_numbers
from genunet.training.schedule import Optimizer
from genunet.training.section import NonNegative, Positive, Section, Share

MAX_FILE_BYTES = 2**20
DEFAULT_STEPS = 20_000
NORM_STEPS = 50  # batch norm's statistics are those of about so many batches
BASELINE_STRIDE = 16  # of the smallest maps that a baseline normalizes


class Budget(Section):
    """Training ends at whichever comes first; with neither, after DEFAULT_STEPS."""

    steps: Annotated[int, Field(ge=1)] | None = None
    minutes: Positive | None = None

    def spent(self, steps: int, seconds: float) -> float:
        step_limit = self.steps or (None if self.minutes else DEFAULT_STEPS)
        return max(
            steps / step_limit if step_limit else 0,
            seconds / (60 * self.minutes) if self.minutes else 0,
        )


class Loss(Section):
    dice_weight: NonNegative = 0.8
    cross_weight: NonNegative = 1.0
    dice_gamma: Positive = 0.3
    cross_gamma: Positive = 1.0
    rarity_exponent: NonNegative = 0.0
    dice_of: Literal["regions", "classes"] = "regions"
    dice_samples: Annotated[int, Field(ge=1)] = 2
    head_weight: NonNegative = 0.15
    branch_weight: NonNegative = 0.1
    fusion_weight: NonNegative = 0.15
    kl_weight: NonNegative = 0.002  # near the ratio of latents to voxels; 0.1 mutes the posterior
    boundary_weight: Annotated[float, Field(ge=0, le=100)] = 0.0

    @model_validator(mode="after")
    def _something_is_learned(self) -> Self:
        if not (self.dice_weight or self.cross_weight):
            raise ValueError("dice_weight and cross_weight are both 0, so nothing would be learned")
        return self


class Branch(Section):
    off_share: Share = 0.5
    adversarial_weight: NonNegative = 0.01
    stop_error: Share = 0.4
    stop_after: Share = 0.1


class Pruning(Section):
    form: Form = Form.FULL  # a cut from the first step
    auto: bool = False
    tolerance: Share = 0.01  # of Dice
    after: Share = 0.3


class Settings(Section):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    form: Form = Form.BRANCH_OFF
    budget: Budget = Budget()
    data: Data = Data()
    network: NetworkConfig = NetworkConfig()
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    optimizer: Optimizer = Optimizer()
    branch: Branch = Branch()
    pruning: Pruning = Pruning()

    @property
    def smallest_side(self) -> int:
        """The side of a patch's smallest feature maps."""
        nested = self.network.architecture.is_nested
        stride = self.network.fifth_level_stride if nested else BASELINE_STRIDE
        return math.ceil(self.data.patch / stride)

    def served_form(self, cut: Form) -> Form:
        """The model's default form, once training has been pruned to `cut`."""
        return self.network.named(max(self.form, cut, key=lambda form: form.cheapness))

    def trained_forms(self, cut: Form) -> tuple[Form, ...]:
        """Those whose answers the loss still reaches."""
        forms = [form for form in self.network.forms if form.cheapness >= cut.cheapness]
        if not self.loss.head_weight:
            forms = [form for form in forms if form.last_column == cut.last_column]
        if self.network.runs_branch(cut):
            if self.branch.off_share == 0:
                forms.remove(Form.BRANCH_OFF)
            if self.branch.off_share == 1 or not (self.loss.fusion_weight or self.form is cut):
                forms.remove(Form.FULL)
        return tuple(forms)

    def check_from_scratch(self) -> None:
        """New weights come without statistics that batch norm could keep."""
        share = self.optimizer.freeze_norm_after
        if share == 0 or self.budget.spent(NORM_STEPS, 0) > share != 1:
            raise UsageError(
                f"optimizer.freeze_norm_after = {share:g} would freeze batch norm in the first "
                f"{NORM_STEPS} steps, before it has statistics; raise it or the steps, or set it "
                "to 1, which never freezes"
            )

    @model_validator(mode="after")
    def _batch_norm_has_values(self) -> Self:
        if self.data.batch * self.smallest_side == 1:
            least = self.network.fifth_level_stride + 16
            raise ValueError(f"data.batch = 1 needs a data.patch of at least {least}")
        return self

    @model_validator(mode="after")
    def _the_form_gets_trained(self) -> Self:
        cut = self.network.named(self.pruning.form)
        form = self.served_form(cut)
        if form not in self.network.forms:
            raise ValueError(f"{self.network.architecture} cannot be pruned to {form}")
        if form not in self.trained_forms(cut):
            raise ValueError(
                f"the form {form} would not be trained with this branch.off_share "
                "and loss.head_weight; change them, or form"
            )
        return self


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "form": "full",
        "pruning": {"auto": True},
        "network": {
            "widths": [16, 32, 64, 128, 256],
            "inner_widths": [16, 32, 64],
            "stem_stride": 1,
        },
        "augmentation": PAPER_AUGMENTATION,
        "loss": {
            "cross_gamma": 0.3,
            "rarity_exponent": 0.5,
            "dice_of": "classes",
            "dice_samples": 256,
            "cross_weight": 0.2,
            "fusion_weight": 1,
        },
        "optimizer": {"learning_rate": 1e-4, "weight_decay": 0},
    },
}


def preset_named(name: str) -> dict[str, Any]:
    if not (found := word_among(name, PRESETS)):
        raise UsageError(f"there is no preset '{name}'; choose one of {', '.join(PRESETS)}")
    return PRESETS[found]


def read_settings_file(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is larger than the limit of 1 MB for a settings file")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}") from error


def combine(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win, key by key. All faults are reported together."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both_tables else value
    faults = list(switches_for_numbers(dict(_dotted(merged)), _DEFAULTS))
    try:
        settings = Settings.model_validate(merged)
    except ValidationError as error:
        faults += [explain(fault, _DEFAULTS) for fault in error.errors()]
    if faults:
        raise UsageError("; ".join(dict.fromkeys(faults)))
    return settings


def flattened(settings: Settings) -> Iterator[tuple[str, Any]]:
    return _dotted(settings.model_dump(mode="json"))


def _dotted(tables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in tables.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield key, value


_DEFAULTS = dict(flattened(Settings()))
