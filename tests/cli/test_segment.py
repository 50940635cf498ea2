import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from exams import dices
from phantoms import phantom, write_case
from PIL import Image

from genunet.imaging.labels import Tissue
from genunet.results.preview import COLORS, HEADER, MARGIN, PANEL
from genunet.runtime.model_folder import BUNDLED
from genunet.sources.volume_files import read_volume

# Every Python process that starts with this on its path notes attempts to connect, and stops them.
TRIPWIRE = """
import os, sys
def stop(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(event, file=log)
        raise OSError("no connections")
sys.addaudithook(stop)
"""


def test_the_demo_is_really_segmented_and_says_that_it_is_synthetic(command, tmp_path):
    status, said, _ = command("demo", "-o", tmp_path)
    folder = tmp_path / "results" / "synthetic-demo"
    assert status == 0
    assert "SYNTHETIC" in said
    assert "SYNTHETIC" in json.loads((folder / "summary.json").read_text())["warnings"][0]
    assert min(dices(read_volume(folder / "labels.nii.gz").volume, phantom().truth)) > 0.8


@pytest.mark.parametrize(("right_mm", "side"), [(31, "right"), (-31, "left")])
def test_the_preview_shows_the_patients_right_on_the_left(right_mm, side, segmenter, tmp_path):
    result = segmenter.segment(write_case(tmp_path / "case", tumor_mm=(right_mm, 22, 14)))
    result.save(tmp_path / "out")
    picture = np.asarray(Image.open(tmp_path / "out" / "preview.png"))
    for column, expected_left in enumerate([side == "right", side == "right", True]):
        panel = picture[HEADER : HEADER + PANEL, MARGIN + column * PANEL :][:, :PANEL]
        rows, columns = np.nonzero((panel == COLORS[Tissue.ENHANCING]).all(2))
        assert (columns.mean() < PANEL / 2) == expected_left  # in the sagittal, the front
        assert rows.mean() < PANEL / 2
    assert result.lesions[0].side == side


def test_no_connection_no_torch_and_nothing_left_at_home(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(TRIPWIRE)
    home, attempts = tmp_path / "home", tmp_path / "attempts"
    home.mkdir()
    environment = {"HOME": home, "PYTHONPATH": tmp_path, "ATTEMPTS": attempts, "PATH": os.defpath}

    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )

    write_case(tmp_path / "case")
    segment = ["-m", "genunet", "segment", tmp_path / "case", "--device", "cpu", "-o"]
    alone = run("-X", "importtime", *segment, tmp_path / "a")
    assert alone.returncode == run(*segment, tmp_path / "b", "--workers", "1").returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in alone.stderr.splitlines()}
    assert "openvino" in imported
    assert not imported & {"torch", "openvino_telemetry", "gdcm", "matplotlib"}
    assert not attempts.exists()
    assert not list(home.iterdir())
    run("-c", "import socket; socket.getaddrinfo('localhost', 1)")
    assert attempts.exists(), "the tripwire does not work"


WRONG_CALLS = {
    "nowhere -o out": "does not exist",
    "-o out": "give either",
    "empty -o out": "no exams found",
    "scans/case -o scans": "holds an input",
    "scans -o scans/case/case_t1.nii/out": "cannot write",
    "scans -o out --labels mine": "no label scheme",
    "scans -o out --save everything": "cannot be saved",
    "scans -o out --model empty": "not a model folder",
    "--t1ce nothing.nii -o out": "nothing.nii",
}


@pytest.mark.parametrize("call", WRONG_CALLS)
def test_a_wrong_call_gives_one_line(call, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_case(tmp_path / "scans" / "case", spacing_mm=4)
    (tmp_path / "empty").mkdir()
    status, _, error = command("segment", *call.split())
    assert (status, error.count("\n")) == (2, 1)
    assert WRONG_CALLS[call] in error
    assert not (tmp_path / "out").exists()


def test_a_damaged_model_costs_no_earlier_result(command, tmp_path):
    case, out = write_case(tmp_path / "case"), tmp_path / "out"
    model = shutil.copytree(BUNDLED, tmp_path / "model")
    (model / "model.onnx").write_bytes(b"")
    command("segment", case, "-o", out, "--device", "cpu")
    before = {path: path.read_bytes() for path in (out / "case").iterdir()}
    status, _, error = command("segment", case, "-o", out, "--model", model, "--device", "cpu")
    assert status == 2
    assert "model.onnx is missing or damaged" in error
    assert len(before) == 3
    assert before == {path: path.read_bytes() for path in (out / "case").iterdir()}
