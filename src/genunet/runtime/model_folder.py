"""A model is a folder: a versioned description, its weights, and a graph that runs them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genunet.errors import UsageError
from genunet.files import read_versioned, sha256_of, write_json
from genunet.networks.config import Form, NetworkConfig
from genunet.runtime.int8 import Steps

FORMAT, FORMAT_VERSION = "genunet-model", 1
DESCRIPTION, WEIGHTS, GRAPH = "model.json", "weights.safetensors", "model.onnx"
INT8_STEPS = "int8.npz"  # only where int8 was found good enough
FILES = (WEIGHTS, GRAPH, INT8_STEPS)
BUNDLED = Path(__file__).parents[1] / "models" / "glioma"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    network: NetworkConfig
    form: Form
    forms: tuple[Form, ...]  # those that its weights are trained for, costliest first
    spacing_mm: float
    hashes: dict[str, str]  # by file name
    training: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path | None = None) -> "ModelFolder":
        """Open a model folder, a training run's folder, or by default the bundled model."""
        path = BUNDLED if path in (None, "bundled") else Path(str(path))
        if (path / "model" / DESCRIPTION).is_file():
            path /= "model"
        if not (path / DESCRIPTION).is_file():
            raise UsageError(f"{path} is not a model folder: it has no {DESCRIPTION}")
        content = read_versioned(path / DESCRIPTION, FORMAT, FORMAT_VERSION)
        try:
            shape: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in content["network"].items()
            }
            return cls(
                path,
                NetworkConfig(**shape),
                Form(content["form"]),
                tuple(map(Form, content["forms"])),
                float(content["spacing_mm"]),
                {name: content["sha256"][name] for name in {WEIGHTS, GRAPH, *content["sha256"]}},
                content["training"],
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UsageError(f"{path / DESCRIPTION} is damaged ({error!r})") from error

    def verified(self, name: str) -> Path:
        """The file's path, once it is known to be the one that the description names."""
        file = self.path / name
        if not file.is_file() or sha256_of(file) != self.hashes[name]:
            raise UsageError(f"{file} is missing or damaged; copy the model folder again")
        return file

    def graph(self) -> Path:
        """It has an output for each form, and no weights but pointers into WEIGHTS."""
        graph = self.verified(GRAPH).resolve()
        if self.verified(WEIGHTS).resolve() != graph.with_name(WEIGHTS):  # OpenVINO would refuse
            raise UsageError(f"{self.path} must hold its files, and not links to scattered ones")
        return graph

    def int8_steps(self, form: Form) -> Steps | None:
        if form is not self.form or INT8_STEPS not in self.hashes:
            return None
        with np.load(self.verified(INT8_STEPS)) as steps:
            return dict(steps)

    @property
    def sha256(self) -> str:
        """What results know the model by."""
        return self.hashes[WEIGHTS]

    @property
    def cut(self) -> Form:
        """The form that its training ended pruned to."""
        return Form(self.training["pruned_to"])

    @property
    def serves_subsets(self) -> bool:
        """Whether it was trained with sequences dropped."""
        return self.training["settings"]["augmentation"]["drop_sequences"] > 0

    @property
    def serves_mirrored(self) -> bool:
        """Whether it was trained with flips."""
        return self.training["settings"]["augmentation"]["flip"] > 0

    @property
    def lineage(self) -> dict[str, Any]:
        """What a model fine-tuned from this one must remember of it."""
        earlier = (self.training["fine_tuned_from"] or {}).get("training_cases", [])
        cases = sorted({*earlier, *self.training["training_cases"]})
        return {"sha256": self.sha256, "training_cases": cases}


def write_description(folder: Path, content: dict[str, Any]) -> None:
    hashes = {name: sha256_of(folder / name) for name in FILES if (folder / name).exists()}
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "sha256": hashes}
    write_json(folder / DESCRIPTION, header | content)
