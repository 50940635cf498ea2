import csv

import pytest
import torch
from phantoms import TINY

from genunet.errors import UsageError
from genunet.training.fitting import fit
from genunet.training.review import Watching
from genunet.training.run_folder import RunFolder
from genunet.training.settings import combine
from genunet.training.trainer import Trainer

BRANCH = {"fusion_weight", "sample_variance"}
GAME = {"discriminator_accuracy", "discriminator_error"}


def run(folder, cases, *layers, training=("p0", "p2"), held_out=("p1",), scorings=0):
    settings = combine(TINY, {"budget": {"steps": 4}}, *layers)
    options = {"watching": Watching(scorings, False, False), "report": lambda line: None}
    return fit(folder, settings, cases, training, held_out, device="cpu", **options)


def history(folder):
    return list(csv.DictReader((folder / "history.csv").read_text().splitlines()))


def test_a_run_on_named_cases_spends_only_what_it_is_asked_to(cases, tmp_path):
    run(tmp_path, cases, scorings=2)
    record = RunFolder(tmp_path).read()
    assert (record["training_cases"], record["held_out_cases"]) == (["p0", "p2"], ["p1"])
    assert list(record["held_out_dice"]) == ["branch-off"]
    assert [row["step"] for row in history(tmp_path) if row["dice_whole_tumor"]] == ["2", "4"]
    assert not any((tmp_path / name).exists() for name in ("cache", "model", "curves.png"))
    with pytest.raises(UsageError, match="other held-out cases"):
        run(tmp_path, cases, training=("p0", "p1"), held_out=("p2",))


@pytest.mark.parametrize(("name", "cause"), [("p9", "no case named p9"), ("p0", "p0 cannot be")])
def test_a_wrong_split_is_refused(cases, tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        run(tmp_path, cases, held_out=[name])


@pytest.mark.parametrize(
    ("network", "logged"),
    [
        ({"generator": "dcgan"}, BRANCH | GAME),
        ({"generator": "cvae"}, BRANCH | {"kl"}),
        ({"generator": "dcgan-vae"}, BRANCH | GAME | {"kl"}),
        ({"architecture": "unet++"}, set()),
    ],
)
def test_each_generator_logs_its_own_signs_and_trains_every_weight(
    cases, tmp_path, network, logged
):
    trained = run(tmp_path, cases, {"network": network})
    assert {name for name in BRANCH | GAME | {"kl"} if history(tmp_path)[-1][name]} == logged
    trainer = Trainer(trained.settings, cases, torch.device("cpu"))
    trainer.step()
    assert all(weight.grad is not None for weight in trainer.modules.parameters())


@pytest.mark.parametrize(
    "layer",
    [
        {"network": {"generator": "dcgan-vae", "slicewise": True, "stem_stride": 1}},
        {"network": {"architecture": "fcn-8s", "baseline_width": 2}},
        {"loss": {"boundary_weight": 2}, "form": "full", "pruning": {"form": "L1"}},
    ],
)
def test_batches_depend_on_neither_the_network_nor_the_loss(cases, layer):
    noisy, batches = {"augmentation": {"noise": 1}}, []
    for settings in (combine(TINY, noisy), combine(TINY, noisy, layer)):
        trainer = Trainer(settings, cases, torch.device("cpu"))
        trainer.step()
        image, lesson = trainer.draw()
        batches.append((image, lesson.target))
    torch.testing.assert_close(*batches, rtol=0, atol=0)
