"""Where a run stands, and the file that holds it with the weights."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from genunet.errors import UsageError
from genunet.files import replacing
from genunet.networks.config import Form


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    adversary_stopped_at: int | None = None
    cut: Form = Form.FULL  # what costs more than this form is no longer trained
    level_checks: int = 0  # checks in a row at which the next cheaper form kept level
    pruned_at: dict[str, int] = field(default_factory=dict)  # the step of each automatic cut
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.cut = Form(self.cut)


def write_checkpoint(path: Path, tensors: dict[str, Tensor], position: Position) -> None:
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {"position": json.dumps(asdict(position))}))


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], Position]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return tensors, Position(**json.loads(file.metadata()["position"]))
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is missing or damaged ({error})") from error
