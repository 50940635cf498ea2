"""What every architecture owes the trainer, the exporter and `segment`."""

import json

import numpy as np
import pytest
import torch
from phantoms import TINY

import genunet
from genunet.errors import UsageError
from genunet.networks.config import Architecture
from genunet.runtime.choice import open_runtime
from genunet.runtime.cuda import load_network, predict_with_torch
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.training.fitting import fit
from genunet.training.review import Watching
from genunet.training.settings import combine
from genunet.training.trainer import Trainer

# The usual GenU-Net++, in all forms, is the `trained` fixture. Each form takes seconds to trace.
OTHERWISE = {"generator": "cvae", "upsampling": "transposed", "fusion": "average"}
ONLY_FULL = {"form": "full", "loss": {"head_weight": 0}, "branch": {"off_share": 0}}
VARIANTS = {
    "genunet": {"network": OTHERWISE | {"slicewise": True}} | ONLY_FULL,
    "unet++": {"pruning": {"form": "L3"}},
}
# These are FCN-8s with fewer skips, so tracing them would check nothing new.
PARTS_OF_FCN_8S = [Architecture.FCN_16S, Architecture.FCN_32S]


def train_briefly(architecture, cases, run):
    chosen = {"network": {"architecture": architecture, "baseline_width": 4}}
    settings = combine(TINY, chosen, VARIANTS.get(architecture, {}), {"budget": {"steps": 2}})
    quiet = {"watching": Watching(curves=False), "report": lambda line: None}
    trained = fit(run, settings, cases, [case.name for case in cases], device="cpu", **quiet)
    start = Trainer(settings, cases, torch.device("cpu")).network
    assert not torch.equal(next(start.parameters()), next(trained.network.parameters()))
    return trained


@pytest.mark.parametrize("architecture", PARTS_OF_FCN_8S)
def test_the_coarser_fcns_train_and_answer(architecture, cases, tmp_path):
    trained = train_briefly(architecture, cases, tmp_path)
    image = np.random.default_rng(0).normal(size=(4, 16, 48, 64)).astype(np.float32)
    probabilities = predict_with_torch(trained.network, trained.form, image, bf16=False)
    np.testing.assert_allclose(probabilities.sum(0), np.ones(image.shape[1:]), atol=1e-5)


@pytest.mark.parametrize("architecture", [a for a in Architecture if a not in PARTS_OF_FCN_8S])
def test_it_trains_is_exported_and_segments(architecture, cases, cohort, command, tmp_path):
    trained = train_briefly(architecture, cases, run := tmp_path / "run")
    model = ModelFolder.open(genunet.export(run))
    image = np.random.default_rng(0).normal(size=(4, 16, 48, 64)).astype(np.float32)
    probabilities = predict_with_torch(load_network(model), model.form, image, bf16=False)
    assert probabilities.shape == image.shape
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(0), 1, atol=1e-5)
    from_graph = open_runtime(model, model.form, "cpu", Precision.FP32).predict(image)
    np.testing.assert_allclose(from_graph, probabilities, atol=5e-3)

    options = ("-o", tmp_path / "out", "--model", run, "--trust-names")
    status, _, error = command("segment", cohort / "p0", *options)
    assert status == 0, error
    summary = json.loads((tmp_path / "out" / "p0" / "summary.json").read_bytes())
    assert summary["model"]["form"] == trained.form
    with pytest.raises(UsageError, match=f"cannot be pruned|it runs as {trained.form}$"):
        genunet.Segmenter(run, prune="L1")
