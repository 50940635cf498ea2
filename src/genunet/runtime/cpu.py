"""Running a model's ONNX graph on the CPU, with OpenVINO."""

import platform
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genunet.imports import unimportable
from genunet.runtime.int8 import Steps, quantize
from genunet.runtime.precision import Precision

X86 = platform.machine().lower() in ("x86_64", "amd64")  # elsewhere, int8 is untried
_IMPORTING = threading.Lock()
_threads = 0  # all that the process may use


def limit_threads(count: int) -> None:
    """For every model that this process loads from now on."""
    global _threads
    _threads = count


class CpuRuntime:
    def __init__(
        self,
        file: Path,
        precision: Precision,
        output: str | None = None,
        steps: Steps | None = None,
    ) -> None:
        core, graph = read_graph(file, output)
        bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = precision.among(bf16=bf16, int8=X86 and bool(steps))
        self.precision, self.name = precision, f"openvino {precision}"
        if steps and precision is Precision.INT8:
            quantize(graph, steps)
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if precision is Precision.BF16 else "f32",
            "INFERENCE_NUM_THREADS": _threads,
            "ENABLE_CPU_PINNING": False,  # other exams are being read and written meanwhile
        }
        self.compiled = core.compile_model(graph, "CPU", options)

    def predict(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        request = self.compiled.create_infer_request()  # so that the answer is the caller's own
        return request.infer([image[None]], share_inputs=True, share_outputs=True)[0][0]


def read_graph(file: Path, output: str | None) -> tuple[Any, Any]:
    """OpenVINO's core, and the part of the graph that this output needs."""
    # Without its model converter, whose import sends a telemetry event.
    with _IMPORTING, unimportable("openvino.tools.ovc"):
        import openvino

    core = openvino.Core()
    if output is None:
        return core, core.read_model(file.read_bytes())
    whole = core.read_model(file)  # by its path, since its weights lie beside it
    return core, openvino.Model([whole.output(output)], whole.get_parameters())
