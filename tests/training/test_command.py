"""The commands in processes of their own, some of which lack packages."""

import os
import subprocess
import sys

import torch
from phantoms import TINY
from settings_files import write_toml

from genunet.runtime.model_folder import GRAPH, ModelFolder
from genunet.training.checkpoint import read_checkpoint

NOT_ON_A_GPU_HOST = ("openvino", "SimpleITK", "pydicom", "highdicom", "onnx", "onnxscript")


def start(*arguments, without=()):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({without!r}));"
        "from genunet.cli import main; main()"
    )
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )


def finish(*arguments, without=()):
    process = start(*arguments, without=without)
    return process.communicate()[0], process.returncode


def test_a_run_killed_on_a_bare_host_resumes_to_the_unbroken_weights(cohort, trained, tmp_path):
    run, config = tmp_path / "run", write_toml(tmp_path / "s.toml", trained.settings)
    command = ("train", cohort, "-o", run, "--device", "cpu")
    with start(*command, "--config", config, without=NOT_ON_A_GPU_HOST) as process:
        next(line for line in process.stdout if "step 96 " in line)
        process.kill()
    (run / ".partial-1-checkpoint.safetensors").write_bytes(b"half")
    assert 0 < read_checkpoint(run / "checkpoint.safetensors")[1].step < trained.steps

    output, status = finish(*command, without=NOT_ON_A_GPU_HOST)
    assert status == 0, output
    assert "Resuming from step" in output
    assert f"genunet export {run}" in output
    assert not list(run.glob(".partial*"))
    resumed, unbroken = (
        read_checkpoint(f / "checkpoint.safetensors") for f in (run, trained.folder)
    )
    torch.testing.assert_close(resumed[0], unbroken[0], rtol=0, atol=0)
    losses = [[row["loss"] for row in position.history] for _, position in (resumed, unbroken)]
    assert losses[0] == losses[1]


def test_a_checkpoint_from_elsewhere_is_exported_and_segments(cohort, tmp_path):
    run, elsewhere = tmp_path / "run", tmp_path / "elsewhere"
    config = write_toml(tmp_path / "s.toml", TINY | {"pruning": {"form": "L3"}})
    options = ("--config", config, "--steps", 1, "--seed", 4, "--holdout", 0)
    output, status = finish("train", cohort, "-o", run, *options, without=("openvino",))
    assert status == 0, output
    elsewhere.mkdir()
    for name in ("run.json", "checkpoint.safetensors"):
        (run / name).rename(elsewhere / name)
    assert finish("export", elsewhere, without=("openvino",)) == (
        "genunet: export needs more packages; run: pip install openvino\n",
        2,
    )
    assert finish("export", elsewhere) == (f"Model: {elsewhere / 'model'}\n", 0)
    model = ModelFolder.open(elsewhere)
    assert model.verified(GRAPH)
    assert (model.training["steps"], model.training["settings"]["seed"]) == (1, 4)
    assert model.training["held_out_cases"] == []
    out = tmp_path / "out"
    output, status = finish("segment", cohort / "p0", "-o", out, "--model", elsewhere / "model")
    assert status == 0, output
    assert (out / "p0" / "labels.nii.gz").exists()


def test_without_torch_the_error_names_the_extra(cohort, tmp_path):
    output, status = finish("train", cohort, "-o", tmp_path / "run", without=("torch",))
    assert status == 2
    assert output.startswith("genunet: train needs torch;")
    assert output.endswith("[train]'\n")
    assert not (tmp_path / "run").exists()
