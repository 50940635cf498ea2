import pytest
import torch

from genunet.training import muon


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("shape", [(8, 4, 3, 3, 3), (40, 1, 3, 3, 3), (6, 5, 1, 3, 3)])
def test_kernels_move_as_torch_moves_their_matrices(shape, bf16, monkeypatch):
    monkeypatch.setattr(muon, "has_fast_bf16", lambda device: bf16)
    torch.manual_seed(0)
    start = torch.randn(shape)
    kernel = start.clone(memory_format=torch.channels_last_3d)
    matrix = start.flatten(1).clone()
    shared = {"lr": 0.01, "weight_decay": 0.1}
    ours = muon.Muon([kernel], shared)
    reference = torch.optim.Muon(
        [matrix], momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw", **shared
    )
    for gradient in torch.randn(3, *shape):
        kernel.grad, matrix.grad = gradient, gradient.flatten(1)
        ours.step()
        reference.step()
    moved = (matrix - start.flatten(1)).norm()
    assert (kernel.flatten(1) - matrix).norm() < 0.04 * moved  # the reference rounds to bf16
