import csv
import json
import os
import shutil
import signal
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from phantoms import TINY, write_case
from safetensors.torch import load_file

import genunet
from genunet.errors import GenunetError, InputError, UsageError
from genunet.runtime.model_folder import WEIGHTS, ModelFolder
from genunet.training import loop, review, run
from genunet.training.checkpoint import read_checkpoint
from genunet.training.hardware import has_fast_bf16
from genunet.training.run_folder import RunFolder
from genunet.training.settings import combine
from genunet.training.trainer import Trainer


@pytest.fixture
def train(monkeypatch, cases):
    """Training without a run's slow start and end; gives the checkpoint's tensors and position."""
    monkeypatch.setattr(run, "export", lambda folder: None)
    monkeypatch.setattr(review, "draw_curves", lambda position, folder: None)

    def train(data, out, *layers, report=lambda line: None, **options):
        settings = {key: value for layer in layers for key, value in layer.items()}
        shutil.copytree(cases[0].cache.parent, out / "cache", dirs_exist_ok=True)
        genunet.train(data, out, settings=settings, device="cpu", report=report, **options)
        return read_checkpoint(out / "checkpoint.safetensors")

    return train


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained.folder, tmp_path / "copy")


def steps(count):
    return {"budget": {"steps": count}}


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def test_the_loss_falls_and_an_unseen_tumor_is_found(trained):
    rows = list(csv.DictReader((trained.folder / "history.csv").read_text().splitlines()))
    losses = [float(row["loss"]) for row in rows]
    assert np.mean(losses[-10:]) < 0.6 * np.mean(losses[:3])
    assert int(rows[-1]["step"]) == trained.steps
    assert float(rows[-1]["dice_whole_tumor"]) > 0.5
    assert (trained.folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert any(line.startswith(f"100%  step {trained.steps}") for line in trained.lines)


def test_the_stop_rule_freezes_the_discriminator_alone(trained):
    tensors, position = read_checkpoint(trained.folder / "checkpoint.safetensors")
    updates = {int(value) for name, value in tensors.items() if name.endswith(".step")}
    assert trained.steps / 2 <= position.adversary_stopped_at < trained.steps
    assert updates == {position.adversary_stopped_at, trained.steps}
    told = f"The adversarial game ended at step {position.adversary_stopped_at}:"
    assert sum(line.startswith(told) for line in trained.lines) == 1
    for row in position.history:
        playing = row["step"] - trained.steps / loop.LOGS_PER_RUN < position.adversary_stopped_at
        assert ("discriminator_accuracy" in row) == playing


def test_the_seed_fixes_the_weights(cohort, train, tmp_path):
    first, again, other = (
        train(cohort, tmp_path / str(index), TINY, steps(2), {"seed": seed})[0]
        for index, seed in enumerate((5, 5, 6))
    )
    assert same(first, again)
    assert not same(first, other)


@pytest.mark.parametrize(
    ("patch", "variant"),
    [
        (32, {}),
        (64, {}),
        (80, {}),
        (80, {"generator": "dcgan-vae", "upsampling": "transposed", "slicewise": True}),
    ],
)
def test_mixed_precision_gives_repeatable_gradients(cases, patch, variant):
    settings, gradients = combine(TINY, {"data": {"patch": patch}, "network": variant}), []
    for litter in (1e3, torch.nan):
        for power in range(6, 22):  # a faulty kernel reads what was left in freed memory
            torch.full((2**power,), litter)
        trainer = Trainer(settings, cases, torch.device("cpu"))
        trainer.step()
        gradients.append({name: w.grad for name, w in trainer.modules.named_parameters()})
    assert same(*gradients)
    assert trainer.bf16 == has_fast_bf16(trainer.device)


def test_a_time_budget_leaves_out_the_devices_warm_up(cohort, train, tmp_path, monkeypatch):
    durations, clock, step = iter([100, *[10] * 9]), [0.0], Trainer.step

    def timed(trainer):
        clock[0] += next(durations)
        return step(trainer)

    monkeypatch.setattr(Trainer, "step", timed)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    _, position = train(cohort, tmp_path, TINY, {"budget": {"minutes": 0.5, "steps": 1000}})
    assert (position.step, position.seconds) == (4, 30)


def test_ctrl_c_saves_the_step_and_resuming_loses_nothing(cohort, train, tmp_path, monkeypatch):
    unbroken, _ = train(cohort, tmp_path / "a", TINY, steps(10))
    lines, step = [], Trainer.step

    def interrupted(trainer):
        if trainer.position.step == 2:
            signal.raise_signal(signal.SIGINT)
        return step(trainer)

    monkeypatch.setattr(Trainer, "step", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        train(cohort, tmp_path / "b", TINY, steps(10), report=lines.append)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert lines[-1].startswith("Saved at step 3.")
    assert same(train(cohort, tmp_path / "b")[0], unbroken)


def test_training_runs_outside_the_main_thread(cohort, train, tmp_path):
    thread = threading.Thread(target=train, args=(cohort, tmp_path, TINY, steps(1)))
    thread.start()
    thread.join()
    assert read_checkpoint(tmp_path / "checkpoint.safetensors")[1].step == 1


def test_a_larger_budget_carries_a_run_on_with_its_label_scheme(train, tmp_path):
    case = write_case(tmp_path / "data" / "p", 0, 4.0)
    (case / "p_seg.nii").rename(case / "p_labels.nii")
    train(tmp_path / "data", tmp_path / "run", TINY, steps(1), labels="brats2021")
    assert train(tmp_path / "data", tmp_path / "run", steps(2))[1].step == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"settings": {"seed": 9}}, "seed was 0, not 9"),
        ({"preset": "default"}, "other settings"),
        ({"fine_tune": "bundled"}, "other starting weights"),
        ({"labels": "brats2013"}, "other cases or labels"),
        ({"device": "gpu"}, "no device 'gpu'"),
    ],
)
def test_a_run_is_not_resumed_as_another(cohort, copy, options, cause):
    before = (copy / "run.json").read_bytes()
    with pytest.raises(UsageError, match=cause):
        genunet.train(cohort, copy, **options)
    assert (copy / "run.json").read_bytes() == before


def test_a_run_is_not_resumed_on_other_cases(cohort, copy, tmp_path):
    data = shutil.copytree(cohort, tmp_path / "data")
    write_case(data / "p1", 0, 4.0)
    with pytest.raises(UsageError, match=r"other cases or labels \(p1\)"):
        genunet.train(data, copy)


def test_a_damaged_checkpoint_is_named_and_its_model_kept(cohort, copy):
    os.truncate(copy / "checkpoint.safetensors", 1000)
    with pytest.raises(UsageError, match=r"checkpoint\.safetensors is missing or damaged"):
        genunet.train(cohort, copy)
    (copy / "checkpoint.safetensors").unlink()
    with pytest.raises(UsageError, match="would be replaced"):
        genunet.train(cohort, copy)


def test_two_trainings_cannot_share_a_folder(cohort, train, tmp_path):
    with RunFolder(tmp_path).claimed(), pytest.raises(UsageError, match="another training"):
        train(cohort, tmp_path, TINY, steps(1))


def test_labels_without_any_tumor_are_refused(train, tmp_path):
    write_case(tmp_path / "data" / "p", 0, 2.0, tumor_mm=None)
    with pytest.raises(InputError, match="any tumor"):
        train(tmp_path / "data", tmp_path / "run", TINY, steps(1))


def test_a_diverged_step_is_never_saved(cohort, train, tmp_path):
    with pytest.raises(GenunetError, match="stopped being a number"):
        train(cohort, tmp_path, TINY, steps(500), {"optimizer": {"learning_rate": 1e30}})
    tensors, _ = read_checkpoint(tmp_path / "checkpoint.safetensors")
    assert all(tensor.isfinite().all() for tensor in tensors.values())


def test_fine_tuning_starts_from_the_bundled_weights(cohort, train, tmp_path):
    bundled = ModelFolder.open()
    small = {"data": TINY["data"] | {"holdout": 0}}
    tensors, _ = train(cohort, tmp_path, small, steps(1), fine_tune="bundled")
    start = load_file(bundled.verified(WEIGHTS))
    moved = [(tensors[f"network.{k}"] - v).abs().max() for k, v in start.items() if v.ndim > 1]
    assert 0 < max(moved) < 1e-4
    record = json.loads((tmp_path / "run.json").read_bytes())
    assert record["fine_tuned_from"]["sha256"] == bundled.hashes[WEIGHTS]


def test_fine_tuning_keeps_the_models_network_form_and_spacing(cohort, trained, train, tmp_path):
    with pytest.raises(UsageError, match="another network"):
        train(cohort, tmp_path, preset="paper", fine_tune=trained.folder)
    layer = {"network": {"cubic_a": -0.5}, "data": {"patch": 32}, "seed": 8}
    train(cohort, tmp_path, layer, steps(1), fine_tune=trained.folder)
    child, parent = (RunFolder(folder).read() for folder in (tmp_path, trained.folder))
    for key in ("network", "form", "data"):
        assert child["settings"][key] == parent["settings"][key]
    assert child["held_out_cases"] == parent["held_out_cases"]


def test_the_paper_preset_trains(cohort, train, tmp_path):
    _, position = train(cohort, tmp_path, TINY, steps(1), preset="paper")
    settings = RunFolder(tmp_path).read()["settings"]
    assert (settings["form"], settings["network"]["stem_stride"]) == ("full", 1)
    assert np.isfinite(position.history[0]["loss"])
