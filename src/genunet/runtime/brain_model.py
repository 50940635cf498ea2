"""The brain extractor's folder, and running its graph from any thread."""

from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genunet.errors import UsageError
from genunet.files import read_versioned, sha256_of, write_json
from genunet.runtime import model_folder
from genunet.runtime.cpu import CpuRuntime
from genunet.runtime.model_folder import DESCRIPTION, GRAPH
from genunet.runtime.precision import Precision

FORMAT, FORMAT_VERSION = "genunet-brain-extractor", 1
BUNDLED = model_folder.BUNDLED.with_name("brain")


class BrainModel:
    """Loads its graph when it is first asked for an answer."""

    def __init__(self, folder: Path, bf16: bool) -> None:
        self.folder, self.precision = folder, Precision.AUTO if bf16 else Precision.FP32
        self._runtime: CpuRuntime | None = None
        self._lock = Lock()

    def predict(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        """The probability of brain. Both arrays are (i, j, k)."""
        with self._lock:
            self._runtime = self._runtime or CpuRuntime(self._verified_graph(), self.precision)
            return self._runtime.predict(np.ascontiguousarray(image.T)[None])[0].T

    @property
    def sha256(self) -> str:
        description = read_versioned(self.folder / DESCRIPTION, FORMAT, FORMAT_VERSION)
        return str(description.get("sha256"))

    def _verified_graph(self) -> Path:
        graph = self.folder / GRAPH
        if not graph.is_file() or sha256_of(graph) != self.sha256:
            raise UsageError(f"{graph} is missing or damaged; install genunet again")
        return graph


_BUNDLED_MODELS = {bf16: BrainModel(BUNDLED, bf16) for bf16 in (True, False)}


def bundled(bf16: bool = True) -> BrainModel:
    return _BUNDLED_MODELS[bf16]


def write_description(folder: Path, content: dict[str, Any]) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    write_json(folder / DESCRIPTION, header | {"sha256": sha256_of(folder / GRAPH)} | content)
