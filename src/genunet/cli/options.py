"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


TrustNames = Annotated[
    bool, typer.Option("--trust-names", help="Do not check names against image contrast.")
]
Model = Annotated[
    Path | None, typer.Option(help="A model folder from `train`, in place of the bundled one.")
]
Preset = Annotated[str | None, typer.Option(help="default or paper.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of training settings.")]
CaseLabels = Annotated[
    str | None, typer.Option(metavar="SCHEME", help="For labels that their layout leaves open.")
]
DeviceOption = Annotated[
    Device, typer.Option(case_sensitive=False, help="auto takes CUDA where it is usable.")
]
PrecisionOption = Annotated[
    str, typer.Option(metavar="KIND", help="bf16, int8 or fp32; auto takes the first on offer.")
]
