"""Muon for convolution kernels: momentum whose singular values are all brought near 1.

torch's own takes only matrices and always multiplies in bf16. A CPU that has to emulate bf16 then
spends half of a step there, or more.
"""

import torch
from torch import Tensor

from genunet.training.hardware import has_fast_bf16

MOMENTUM = 0.9
ROUNDS = 4
ODD_POLYNOMIAL = (3.4445, -4.775, 2.0315)  # each round applies it to the singular values
ADAM_RMS = 0.2  # updates get the size of AdamW's, so that one learning rate serves both


class Muon(torch.optim.Optimizer):
    """Its groups need `lr` and `weight_decay`."""

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is None:
                    continue
                if not (state := self.state[kernel]):
                    state["momentum"] = torch.zeros_like(kernel)
                momentum = state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM)
                ahead = kernel.grad.lerp(momentum, MOMENTUM).movedim(1, -1)  # as it lies in memory
                update = _evened(ahead.flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                size = group["lr"] * ADAM_RMS * max(update.shape) ** 0.5
                kernel.sub_(update.reshape(ahead.shape).movedim(-1, 1), alpha=size)


def _evened(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _evened(matrix.T).T  # its square is the smaller one
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    if has_fast_bf16(matrix.device):
        matrix = matrix.bfloat16()
    first, third, fifth = ODD_POLYNOMIAL
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        factor = third * square + fifth * (square @ square)
        matrix = matrix.addmm(factor, matrix, beta=first)
    return matrix
