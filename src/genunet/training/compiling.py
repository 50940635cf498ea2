"""Fusing a training step's many passes over memory, with torch.compile."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from genunet.errors import GenunetError
from genunet.networks.genunet import GenUNet
from genunet.networks.network import Network


def compile_parts(network: Network, loss: nn.Module) -> None:
    """Those that never see the lattice, each of whose offsets would be compiled anew."""
    parts: list[tuple[object, str]] = [(loss, "forward")]
    if isinstance(network, GenUNet):
        parts += [(network.backbone, "encode"), (network.backbone, "decode")]
        if network.config.has_branch:
            parts.append((network.branch_decoder, "forward"))
    for owner, method in parts:
        setattr(owner, method, torch.compile(getattr(owner, method), dynamic=False))


@contextmanager
def compiler_faults_explained() -> Iterator[None]:
    try:
        yield
    except torch._dynamo.exc.TorchDynamoException as error:
        cause = str(getattr(error, "inner_exception", error)).partition("\n")[0]
        raise GenunetError(
            f"torch.compile failed ({cause}); start a new run without optimizer.compile"
        ) from error
