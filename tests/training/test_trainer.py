import pytest
import torch
from phantoms import TINY

from genunet.training.hardware import has_fast_bf16
from genunet.training.settings import combine
from genunet.training.trainer import Trainer

CPU = torch.device("cpu")


def test_frozen_batch_norm_keeps_its_statistics_and_goes_on_learning(cases):
    changes = {"budget": {"steps": 4}, "optimizer": {"freeze_norm_after": 0.5}}
    trainer = Trainer(combine(TINY, changes), cases, CPU)
    norm = next(m for m in trainer.network.modules() if isinstance(m, torch.nn.BatchNorm3d))
    moved = []
    for _ in range(4):
        mean, weight = norm.running_mean.clone(), norm.weight.clone()
        trainer.step()
        moved.append(not torch.equal(mean, norm.running_mean))
        assert not torch.equal(weight, norm.weight)
    assert moved == [True, True, False, False]


def test_bf16_gradients_of_the_smallest_maps_agree_with_fp32(cases):
    if not has_fast_bf16(CPU):
        pytest.skip("this CPU has no bf16 instructions")
    gradients = []
    for mixed in (True, False):
        changes = {
            "data": {"patch": 48},
            "network": {"widths": [16] * 5},
            "optimizer": {"mixed_precision": mixed},
        }
        trainer = Trainer(combine(TINY, changes), cases, CPU)
        trainer.step()
        fifth_level = trainer.network.backbone.encoder[-1]
        gradients.append(torch.cat([w.grad.flatten() for w in fifth_level.parameters()]))
    assert torch.cosine_similarity(*gradients, 0) > 0.7


def test_muon_moves_kernels_orthogonally_and_resumes_exactly(cases, tmp_path):
    settings = combine(TINY, {"optimizer": {"kind": "muon", "weight_decay": 0, "warmup": 0}})
    unbroken, resumed = Trainer(settings, cases, CPU), Trainer(settings, cases, CPU)
    stem = unbroken.network.backbone.encoder[0][0].weight
    before = stem.detach().clone()
    unbroken.step()
    strengths = torch.linalg.svdvals((stem.detach() - before).flatten(1))
    assert strengths.min() > 0.5 * strengths.max() > 0

    unbroken.save(tmp_path / "checkpoint")
    resumed.load(tmp_path / "checkpoint")
    for trainer in (unbroken, resumed) * 2:
        trainer.step()
    for one, other in zip(unbroken.modules.parameters(), resumed.modules.parameters(), strict=True):
        assert torch.equal(one, other)
