import pytest
import torch
from phantoms import TINY
from torch.utils.flop_counter import FlopCounterMode

from genunet.errors import UsageError
from genunet.networks.config import Form
from genunet.training import holdout
from genunet.training.checkpoint import read_checkpoint
from genunet.training.fitting import fit
from genunet.training.review import Watching
from genunet.training.settings import combine
from genunet.training.trainer import Trainer

AUTO = combine(TINY, {"budget": {"steps": 10}, "pruning": {"auto": True, "after": 0.3}})


def run(folder, cases, settings=AUTO, held_out=("p3",), report=lambda line: None):
    options = {"watching": Watching(curves=False), "device": "cpu", "report": report}
    return fit(folder, settings, cases, ["p0", "p1", "p2"], held_out, **options)


@pytest.fixture
def dice(monkeypatch):
    """Held-out Dice as the test sets it, by form; one region lags in those that it names."""
    lags = {}

    def scores(network, form, cases, *_):
        assert [case.name for case in cases] == ["p3"]
        return {"whole_tumor": 0.9, "tumor_core": 0.8, "enhancing": 0.7 - lags.get(form, 0)}

    monkeypatch.setattr(holdout, "mean_dice", scores)
    return lags


def test_each_cut_makes_a_step_cheaper(cases):
    operations = []
    for form in Form:
        trainer = Trainer(combine(TINY, {"pruning": {"form": form}}), cases, torch.device("cpu"))
        with FlopCounterMode(display=False) as counter:
            trainer.step()
        operations.append(counter.get_total_flops())
    assert operations == sorted(set(operations), reverse=True)


def test_columns_go_after_two_level_checks_and_stay_untouched(cases, dice, tmp_path):
    dice |= {Form.L2: 0.009, Form.L3: 0.05}
    lines = []
    trained = run(tmp_path, cases, report=lines.append)
    assert trained.position.pruned_at == {"L1": 4, "L2": 6}
    assert "Pruned to L2 at step 6: it has kept level." in lines
    tensors, _ = read_checkpoint(tmp_path / "checkpoint.safetensors")
    assert {int(value) for name, value in tensors.items() if name.endswith(".step")} == {4, 6, 10}
    assert (trained.form, trained.network.forms) == (Form.L2, (Form.L2, Form.L3))
    with pytest.raises(UsageError, match="not trained as L1; it runs as L2, L3"):
        trained.network(torch.zeros(1, 4, 16, 16, 16), Form.L1)


def test_nothing_goes_while_any_region_lags(cases, dice, tmp_path):
    dice[Form.L1] = 0.02
    assert run(tmp_path, cases).network.forms == tuple(Form)


def test_without_held_out_cases_nothing_goes_and_the_run_says_so(cases, tmp_path):
    lines = []
    assert run(tmp_path, cases, held_out=(), report=lines.append).position.cut is Form.FULL
    assert lines[0].startswith("Nothing will be pruned")


def test_a_run_resumed_between_checks_and_cuts_is_the_unbroken_one(cases, dice, tmp_path):
    def break_off(line):
        if "step 5 " in line:  # after a cut, and after one check toward the next
            raise KeyboardInterrupt

    unbroken = run(tmp_path / "a", cases)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("genunet.training.review.SAVE_SECONDS", 0)
        run(tmp_path / "b", cases, report=break_off)
    resumed = run(tmp_path / "b", cases)
    assert resumed.position.pruned_at == unbroken.position.pruned_at == {"L1": 4, "L2": 6, "L3": 8}
    states = (each.network.state_dict() for each in (resumed, unbroken))
    torch.testing.assert_close(*states, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("layer", "forms"),
    [
        ({"pruning": {"form": "branch-off"}}, "branch-off L1 L2 L3"),
        ({"loss": {"head_weight": 0}}, "full branch-off"),
        ({"loss": {"fusion_weight": 0}}, "branch-off L1 L2 L3"),
        ({"branch": {"off_share": 0}, "form": "full"}, "full L1 L2 L3"),
        ({"network": {"architecture": "unet++"}}, "full L1 L2 L3"),
        ({"network": {"architecture": "segnet"}}, "full"),
    ],
)
def test_a_model_offers_only_the_forms_that_its_loss_reaches(layer, forms):
    settings = combine(layer)
    assert " ".join(settings.trained_forms(settings.pruning.form)) == forms
