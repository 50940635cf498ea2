import tomllib
from pathlib import Path

import pytest

from genunet.errors import UsageError
from genunet.training.schedule import learning_rate
from genunet.training.settings import (
    Budget,
    Optimizer,
    Settings,
    combine,
    flattened,
    preset_named,
    read_settings_file,
)


def test_later_layers_win_key_by_key():
    file = {"optimizer": {"warmup": 0.2}, "network": {"stem_stride": 2}, "seed": 1}
    settings = combine(preset_named("Paper"), file, {"seed": 2})
    assert (settings.optimizer.learning_rate, settings.optimizer.warmup) == (1e-4, 0.2)
    assert (settings.network.widths[-1], settings.network.stem_stride) == (256, 2)
    assert settings.seed == 2


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ({"optimizer": {"learning_rte": 1}}, "did you mean optimizer.learning_rate"),
        ({"network": {"widht": 1}}, "unknown setting network.widht .did you mean network.widths"),
        ({"optimiser": {}}, "did you mean optimizer"),
        ({"steps": 5}, "did you mean budget.steps"),
        ({"data": {"holdout": 15, "patch": 50}}, "data.holdout: .*; setting data.patch"),
        ({"data": {"batch": 1, "patch": 32}}, "^data.batch = 1 needs"),
        ({"network": {"cubic_a": float("nan")}}, "cubic_a must be"),
        ({"network": {"widths": [8, 8]}}, r"^setting network.widths needs 5 whole [^;]*$"),
        ({"optimizer": {"lr": 1}}, "did you mean optimizer.learning_rate"),
        ({"preset": "paper"}, "with the option --preset"),
        ({"loss": {"dice_weight": 0, "cross_weight": 0}}, "nothing would be learned"),
        ({"network": {"inner_widths": [True, 4, 4]}}, "not true or false"),
        ({"budget": {"minutes": float("inf")}}, "budget.minutes"),
        ({"form": "L4"}, "'branch-off'"),
        ({"network": {"architecture": "unet"}}, "network.architecture: .*'segnet'"),
        ({"network": {"architecture": "segnet", "slicewise": True}}, "not segnet"),
        ({"network": {"architecture": "segnet"}, "pruning": {"form": "L2"}}, "cannot be pruned"),
        ({"form": "full", "branch": {"off_share": 1}}, "full would not be trained"),
        ({"form": "L2", "loss": {"head_weight": 0}}, "L2 would not be trained"),
    ],
)
def test_a_wrong_setting_is_named(layer, cause):
    with pytest.raises(UsageError, match=cause):
        combine(layer)


def test_names_may_be_written_as_the_paper_writes_them():
    typed = combine({"form": "l2", "network": {"architecture": "UNet++", "generator": "DCGAN-VAE"}})
    network = {"architecture": "unet++", "generator": "dcgan-vae"}
    assert typed == combine({"form": "L2", "network": network})


@pytest.mark.parametrize(
    ("table", "key", "typed", "meant"),
    [
        ("optimizer", "kind", "Muon", "muon"),
        ("optimizer", "decay", "Sin", "sine"),
        ("optimizer", "decay", "exp", "exponential"),
        ("loss", "dice_of", "CLASSES", "classes"),
        ("network", "upsampling", "Bicubic", "cubic"),
        ("network", "architecture", "FCN8s", "fcn-8s"),
        ("network", "architecture", "U-Net++", "unet++"),
        ("network", "architecture", "GenU-Net++", "genunet"),
    ],
)
def test_every_word_follows_one_rule(table, key, typed, meant):
    assert dict(flattened(combine({table: {key: typed}})))[f"{table}.{key}"] == meant


@pytest.mark.parametrize("switch", [True, False])
def test_no_number_takes_true_or_false(switch):
    for key, default in flattened(Settings()):
        if not isinstance(default, bool | str):
            with pytest.raises(UsageError, match=f"{key} takes numbers, not true or false"):
                combine(tomllib.loads(f"{key} = {str(switch).lower()}"))


def test_new_weights_are_not_frozen_before_they_have_statistics():
    def check(share, **budget):
        combine({"budget": budget, "optimizer": {"freeze_norm_after": share}}).check_from_scratch()

    check(1, steps=2)
    check(0.4, steps=125)
    check(0.4, minutes=1)
    for share, budget in ((0.4, {"steps": 100}), (0, {"minutes": 5}), (0.001, {})):
        with pytest.raises(UsageError, match="before it has statistics"):
            check(share, **budget)


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(UsageError, match="default, paper"):
        preset_named("fast")


def test_a_file_from_notepad_is_read(tmp_path):
    (tmp_path / "s.toml").write_bytes(b"\xef\xbb\xbfseed = 4\r\n[data]\r\nbatch = 3\r\n")
    assert read_settings_file(tmp_path / "s.toml") == {"seed": 4, "data": {"batch": 3}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"seed: 4", "line 1"), ("seed = 4".encode("utf-16"), "UTF-8"), (b"#" * 2**21, "limit")],
    ids=["yaml", "utf-16", "huge"],
)
def test_an_unreadable_file_is_refused(tmp_path, content, cause):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_settings_file(tmp_path / "s.toml")


def test_a_budget_is_spent_by_whichever_limit_is_nearer():
    assert Budget(steps=100, minutes=1).spent(50, 15) == 0.5
    assert Budget(steps=100, minutes=1).spent(50, 45) == 0.75
    assert Budget(minutes=1).spent(10**6, 30) == 0.5
    assert Budget().spent(5000, 10**6) == 0.25


def test_the_rate_rises_in_a_line_and_falls_as_a_sine():
    settings = Optimizer(learning_rate=1, warmup=0.2)
    rates = [learning_rate(settings, progress) for progress in (0, 0.1, 0.2, 0.4, 0.6, 1)]
    assert rates == pytest.approx([0.01, 0.505, 1, 0.855018, 0.505, 0.01])
    assert learning_rate(Optimizer(learning_rate=1, warmup=0), 0) == 1


def test_the_manual_gives_every_setting_with_its_default():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join(
        (docs / page).read_text("utf-8") for page in ("training.md", "augmentation.md")
    )
    rows = [line.split("|") for line in manual.splitlines() if line.startswith("| `")]
    given = {row[1].strip(" `"): row[2].strip(" `") for row in rows}
    for key, default in flattened(Settings()):
        stated = None if given[key] == "none" else tomllib.loads(f"x = {given[key]}")["x"]
        assert stated == default, key
