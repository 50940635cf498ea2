import pytest
import torch
from torch.optim import lr_scheduler as reference

from genunet.training.schedule import Optimizer, learning_rate


@pytest.mark.parametrize("decay", ["sine", "exponential"])
@pytest.mark.parametrize("warmup_kind", ["gradual", "constant"])
def test_the_schedules_are_those_of_torch(warmup_kind, decay):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=2.0)
    if warmup_kind == "gradual":
        first = reference.LinearLR(optimizer, 0.01, total_iters=10)
    else:
        first = reference.ConstantLR(optimizer, 0.1, total_iters=10)
    if decay == "sine":
        then = reference.CosineAnnealingLR(optimizer, 40, eta_min=0.02)
    else:
        then = reference.ExponentialLR(optimizer, 0.01 ** (1 / 40))
    schedule = reference.SequentialLR(optimizer, [first, then], [10])
    settings = Optimizer(learning_rate=2, warmup=0.2, warmup_kind=warmup_kind, decay=decay)
    for step in range(51):
        assert learning_rate(settings, step / 50) == pytest.approx(schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()
