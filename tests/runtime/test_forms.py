import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from phantoms import write_case

import genunet
from genunet.errors import UsageError
from genunet.networks.config import Form
from genunet.runtime.choice import open_runtime
from genunet.runtime.cuda import load_network, predict_with_torch
from genunet.runtime.forms import choose_form
from genunet.runtime.model_folder import BUNDLED, WEIGHTS, ModelFolder
from genunet.runtime.precision import Precision

MODEL = ModelFolder.open()


def scored(lags, cases=5):
    """The bundled model, as if its forms had lagged by so much in one region."""
    dice = {form: {"whole_tumor": 0.9, "enhancing": 0.7 - lags.get(form, 0)} for form in Form}
    training = {
        "held_out_dice": dice,
        "held_out_cases": ["case"] * cases,
        "settings": {"pruning": {"tolerance": 0.01}},
    }
    return replace(MODEL, training=training)


def test_the_bundled_forms_are_the_torch_networks_and_each_computes_less():
    image = np.random.default_rng(0).normal(size=(4, 32, 48, 64)).astype(np.float32)
    network, convolutions = load_network(MODEL), []
    for form in Form:
        runtime = open_runtime(MODEL, form, "cpu", Precision.FP32)
        expected = predict_with_torch(network, form, image, bf16=False)
        np.testing.assert_allclose(runtime.predict(image), expected, atol=5e-3)
        steps = runtime.compiled.get_runtime_model().get_ops()
        kinds = [step.get_rt_info()["layerType"].astype(str) for step in steps]
        convolutions.append(kinds.count("Convolution"))
    assert convolutions == sorted(set(convolutions), reverse=True)


@pytest.mark.parametrize(
    ("model", "form"),
    [
        (scored({"L2": 0.009, "L3": 0.011}), "L2"),
        (scored({"L1": 0.1, "L2": 0.1, "L3": 0.1, "full": -0.1}), "branch-off"),
        (scored({}, cases=4), "branch-off"),
        (MODEL, "branch-off"),
    ],
)
def test_auto_takes_the_cheapest_form_that_is_known_to_keep_level(model, form):
    choice = choose_form(model, "Auto")
    assert choice.form == form
    assert choice.reason.startswith(f"Running as {form}")


def test_a_rerun_notices_the_form(command, tmp_path):
    case, other = (write_case(tmp_path / name, seed, 4.0) for seed, name in enumerate("ab"))
    out, options = tmp_path / "out", ("--device", "cpu", "--prune")
    assert "the model's default" in command("segment", case, "-o", out, *options, "auto")[1]
    assert genunet.segment_cohort(case, out, device="cpu")[0].unchanged
    assert "unchanged" not in command("segment", case, "-o", out, *options, "l2")[1]
    summary = json.loads((out / "a" / "summary.json").read_bytes())
    assert summary["model"]["form"] == "L2"
    assert summary["volumes_ml"] == genunet.segment(case, prune="L2", device="cpu").volumes_ml
    genunet.segment_cohort(other, out, device="cpu")
    row = next(csv.DictReader((out / "cohort.csv").read_text().splitlines()))
    assert "another model or pruning" in str(row)


def test_an_unknown_form_is_refused_with_the_known_ones(command, tmp_path):
    status, _, error = command("segment", tmp_path, "-o", tmp_path / "out", "--prune", "L4")
    assert (status, error) == (
        2,
        "genunet: there is no form 'L4'; choose one of full, branch-off, L1, L2, L3, auto\n",
    )


def test_borrowed_weights_are_checked_and_may_be_linked(tmp_path):
    for file in BUNDLED.iterdir():
        (tmp_path / file.name).symlink_to(file)
    linked = ModelFolder.open(tmp_path)
    assert open_runtime(linked, Form.L3, "cpu").name.startswith("openvino")
    (tmp_path / WEIGHTS).unlink()
    (tmp_path / WEIGHTS).write_bytes(b"other")
    with pytest.raises(UsageError, match=r"weights\.safetensors is missing or damaged"):
        open_runtime(linked, Form.L3, "cpu")
