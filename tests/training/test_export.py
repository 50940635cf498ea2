import json
import shutil

import numpy as np
import pytest

import genunet
from genunet.errors import GenunetError, UsageError
from genunet.networks.config import Form
from genunet.runtime.choice import open_runtime
from genunet.runtime.cuda import load_network, predict_with_torch
from genunet.runtime.model_folder import GRAPH, ModelFolder
from genunet.runtime.precision import Precision
from genunet.training import export as exporting


@pytest.mark.parametrize("form", Form)
def test_each_form_agrees_with_torch_at_any_size(trained, form):
    model = ModelFolder.open(trained.folder)
    runtime, network = open_runtime(model, form, "cpu", Precision.FP32), load_network(model)
    for shape in ((48, 64, 80), (64, 32, 48)):
        image = np.random.default_rng(0).normal(size=(4, *shape)).astype(np.float32)
        expected = predict_with_torch(network, form, image, bf16=False)
        np.testing.assert_allclose(runtime.predict(image), expected, atol=1e-3)


def test_the_model_folder_tells_its_training_but_no_paths(trained):
    folder = trained.folder / "model"
    training = json.loads((folder / "model.json").read_bytes())["training"]
    assert sorted(training["training_cases"] + training["held_out_cases"]) == [
        "p0",
        "p1",
        "p2",
        "p3",
    ]
    assert training["steps"] == trained.steps
    assert list(training["held_out_dice"]) == ["full", "branch-off", "L1", "L2", "L3"]
    for file in folder.iterdir():
        assert b"genunet.py" not in file.read_bytes()
        assert str(trained.folder.parent).encode() not in file.read_bytes()


def test_a_graph_that_differs_from_torch_never_becomes_the_model(trained, tmp_path, monkeypatch):
    run = shutil.copytree(trained.folder, tmp_path / "run", ignore=shutil.ignore_patterns("model"))

    def copy_graph(network, folder):
        shutil.copy(trained.folder / "model" / GRAPH, folder)
        network.heads[0].linear.bias.data[0] += 5  # only L3 answers with this head

    monkeypatch.setattr(exporting, "write_forms_graph", copy_graph)
    with pytest.raises(GenunetError, match="differs from torch"):
        genunet.export(run)
    assert not (run / "model").exists()


def test_only_a_run_can_be_exported(tmp_path):
    with pytest.raises(UsageError, match="not a training run"):
        genunet.export(tmp_path)
