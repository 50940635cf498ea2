"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


TrustNames = Annotated[
    bool, typer.Option("--trust-names", help="Do not check names against image contrast.")
]
DeviceOption = Annotated[
    Device, typer.Option(case_sensitive=False, help="auto takes CUDA where it is usable.")
]
