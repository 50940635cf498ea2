"""Choosing where a model runs."""

import ctypes
import importlib.util
import sys
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from genunet.errors import UsageError
from genunet.networks.config import Form
from genunet.runtime.cpu import CpuRuntime
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision

DEVICES = ("auto", "cpu", "cuda")


class Runtime(Protocol):
    name: str
    precision: Precision

    def predict(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        """(sequence, slice, row, column) to (tissue, slice, row, column)."""
        ...


def open_runtime(
    model: ModelFolder, form: Form, device: str = "auto", precision: Precision = Precision.AUTO
) -> Runtime:
    if device not in DEVICES:
        raise UsageError(f"there is no device '{device}'; choose one of {', '.join(DEVICES)}")
    if device != "cpu" and _cuda_may_work():
        from genunet.runtime.cuda import CudaRuntime

        if CudaRuntime.usable():
            return CudaRuntime(model, form, precision)
    if device == "cuda":
        raise UsageError("CUDA needs an NVIDIA GPU, and the train extra with a CUDA build of torch")
    return CpuRuntime(model.graph(), precision, form.value, model.int8_steps(form))


def _cuda_may_work() -> bool:
    """Ask the driver first, since importing torch takes longer than segmenting on the CPU."""
    if not all(importlib.util.find_spec(name) for name in ("torch", "safetensors")):
        return False
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) == 0
