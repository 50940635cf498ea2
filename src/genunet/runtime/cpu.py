"""Running a model's ONNX graph on the CPU, with OpenVINO."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genunet.imports import unimportable

_IMPORTING = threading.Lock()
_threads = 0  # all that the process may use


def limit_threads(count: int) -> None:
    """For every model that this process loads from now on."""
    global _threads
    _threads = count


class CpuRuntime:
    """Each answer lies in memory that the next one overwrites."""

    def __init__(self, graph: Path, bf16: bool, output: str | None = None) -> None:
        """Of a graph with several outputs, only what `output` needs is compiled."""
        openvino = _import_openvino()
        core = openvino.Core()
        bf16 = bf16 and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.name = f"openvino {'bf16' if bf16 else 'fp32'}"
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
            "INFERENCE_NUM_THREADS": _threads,
            "ENABLE_CPU_PINNING": False,  # other exams are being read and written meanwhile
        }
        if output is None:
            model = core.read_model(graph.read_bytes())
        else:
            whole = core.read_model(graph)  # by its path, since its weights lie beside it
            model = openvino.Model([whole.output(output)], whole.get_parameters())
        self.request = core.compile_model(model, "CPU", options).create_infer_request()

    def predict(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.request.infer([image[None]], share_inputs=True, share_outputs=True)[0][0]


def _import_openvino() -> Any:
    """Import it without its model converter, whose import sends a telemetry event."""
    with _IMPORTING, unimportable("openvino.tools.ovc"):
        import openvino
    return openvino
