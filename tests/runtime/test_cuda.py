import json

import numpy as np
import pytest
import torch
from phantoms import TINY, phantom, write_case

import genunet
from genunet.evaluation.overlap import dice
from genunet.imaging.labels import Region
from genunet.preprocessing.prepare import prepare
from genunet.runtime.choice import open_runtime
from genunet.runtime.cuda import load_network, predict_with_torch
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.training.checkpoint import read_checkpoint

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("precision", [Precision.BF16, Precision.FP32])
def test_cuda_is_chosen_and_agrees_with_the_cpu(precision):
    model = ModelFolder.open()
    image = prepare(phantom().exam).image.voxels.T
    runtime = open_runtime(model, model.form, precision=precision)
    on_cpu = predict_with_torch(load_network(model), model.form, image, bf16=False)
    found, wanted = (p.argmax(0).astype(np.uint8) for p in (runtime.predict(image), on_cpu))
    assert runtime.name.startswith("cuda")
    assert min(dice(region.mask(found), region.mask(wanted)) for region in Region) > 0.99


def test_a_run_learns_and_resumes_on_cuda(tmp_path):
    for seed in range(3):
        write_case(tmp_path / "data" / f"case{seed}", seed, 4.0)
    for steps in (20, 100):
        genunet.train(
            tmp_path / "data", tmp_path / "run", settings=TINY | {"budget": {"steps": steps}}
        )
    history = read_checkpoint(tmp_path / "run" / "checkpoint.safetensors")[1].history
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert record["hardware"] == torch.cuda.get_device_name()
    assert history[-1]["step"] == 100
    assert np.mean([row["loss"] for row in history[-5:]]) < history[0]["loss"]
