"""The processes that `torchrun` starts. Each takes the same steps; the first alone writes."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from genunet.errors import GenunetError

# The others wait while the first checks every case. A process that dies is noticed at once.
PATIENCE = timedelta(days=1)


class RankLost(GenunetError):
    """Another process ended, and has told its own cause."""


@dataclass(frozen=True)
class Ranks:
    index: int = 0
    count: int = 1

    @classmethod
    def of_this_process(cls) -> "Ranks":
        if not distributed.is_available() or not distributed.is_torchelastic_launched():
            return cls()
        return cls(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))

    @property
    def leads(self) -> bool:
        return self.index == 0

    @contextmanager
    def joined(self, device: torch.device) -> Iterator[None]:
        """Leaving the block, with or without an error, ends the others' next exchange."""
        if self.count == 1:
            yield
            return
        # Optimizers import this, and its default arguments would keep a group that existed by
        # then. That group's threads would outlive Python, and abort the process as it ends.
        importlib.import_module("torch.distributed.nn")
        # Decisions travel as CPU tensors, so that they never wait for a GPU.
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=PATIENCE)
        try:
            yield
        except RankLost:
            if self.leads:
                raise
            sys.exit(1)  # the first process speaks for all
        finally:
            distributed.destroy_process_group()

    def average(self, tensors: list[Tensor]) -> None:
        """In place, in one exchange. Every process ends with the same bits."""
        if self.count == 1:
            return
        joined = torch.cat([tensor.flatten() for tensor in tensors]) / self.count
        _exchange(joined, distributed.ReduceOp.SUM)
        for tensor, mean in zip(tensors, joined.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))

    def largest(self, *values: float) -> list[float]:
        """Each value's maximum over the processes, once all have come this far."""
        tensor = torch.tensor(values, dtype=torch.float64)
        if self.count > 1:
            _exchange(tensor, distributed.ReduceOp.MAX)
        return tensor.tolist()

    def meet(self) -> None:
        self.largest(0)


ALONE = Ranks()


def _exchange(tensor: Tensor, operation: distributed.ReduceOp.RedOpType) -> None:
    try:
        distributed.all_reduce(tensor, operation)
    except RuntimeError as error:
        raise RankLost(
            "another training process stopped; run the same command to resume"
        ) from error
