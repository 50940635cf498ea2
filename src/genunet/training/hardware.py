"""Getting the most from the machine that trains."""

import os
import platform
from functools import partial

import torch
from torch import Tensor, nn

from genunet.errors import UsageError
from genunet.runtime.allocator import keep_freed_pages
from genunet.runtime.choice import DEVICES

# On smaller maps, oneDNN's bf16 convolutions put stray memory into their weights' gradients.
LEAST_CPU_BF16_SIDE = 3


def training_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise UsageError(f"there is no device '{name}'; choose one of {', '.join(DEVICES)}")
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("no CUDA device is usable here; leave out --device to use the CPU")
    if name != "cpu" and torch.cuda.is_available():
        torch.backends.cudnn.benchmark = True
        return _own_gpu()
    keep_freed_pages()
    return torch.device("cpu")


def _own_gpu() -> torch.device:
    """Under `torchrun`, one for each process."""
    if "LOCAL_RANK" not in os.environ:
        return torch.device("cuda")
    if (index := int(os.environ["LOCAL_RANK"])) >= (count := torch.cuda.device_count()):
        raise UsageError(f"there are more processes than GPUs; give --nproc-per-node {count}")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def keep_small_maps_in_fp32(network: nn.Module) -> None:
    """Make a network safe to train in bf16 on a CPU."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
            layer.forward = partial(_convolve, layer)  # type: ignore[method-assign]


def _convolve(layer: nn.Conv3d | nn.ConvTranspose3d, maps: Tensor) -> Tensor:
    sides = zip(maps.shape[2:], layer.stride, strict=True)
    if all(side >= LEAST_CPU_BF16_SIDE * stride for side, stride in sides):
        return type(layer).forward(layer, maps)  # type: ignore[arg-type]
    with torch.autocast("cpu", enabled=False):
        return type(layer).forward(layer, maps.float())  # type: ignore[arg-type]


def describe(device: torch.device, processes: int = 1) -> str:
    threads = torch.get_num_threads()
    name = f"{platform.machine()} CPU, {threads} thread{'s' * (threads > 1)}"
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    return name if processes == 1 else f"{processes} processes, each with {name}"
