import json
import os
import subprocess
import sys

import numpy as np
import pytest
from phantoms import write_case

import genunet
from genunet.errors import UsageError
from genunet.evaluation.overlap import dice
from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region
from genunet.runtime.cpu import X86
from genunet.runtime.model_folder import ModelFolder
from genunet.runtime.precision import Precision
from genunet.sources.volume_files import read_volume
from genunet.training import calibration
from genunet.training.cases import check_and_cache, find_labelled

needs_x86 = pytest.mark.skipif(not X86, reason="int8 is offered on x86 processors only")


@pytest.mark.parametrize(
    ("bf16", "int8", "chosen"),
    [(True, True, "bf16"), (False, True, "int8"), (False, False, "fp32")],
)
def test_auto_takes_the_first_on_offer(bf16, int8, chosen):
    assert Precision.named("Auto").among(bf16=bf16, int8=int8) == chosen


def test_what_is_not_on_offer_is_refused_and_not_replaced():
    with pytest.raises(UsageError, match="choose one of auto, bf16, int8, fp32"):
        genunet.Segmenter(precision="fp16")
    with pytest.raises(UsageError, match=r"int8 needs.*default form.*fp32"):
        _ = genunet.Segmenter(prune="L3", device="cpu", precision="int8").runtime


@needs_x86
def test_a_processor_without_vnni_gets_the_same_outline_in_int8(tmp_path, real_folder):
    command = [sys.executable, "-m", "genunet", "segment", real_folder, "-o", tmp_path]
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([*command, "--device", "cpu", "--precision", "int8"], env=older, check=True)
    result = tmp_path / real_folder.name
    assert json.loads((result / "summary.json").read_bytes())["model"]["runtime"] == "openvino int8"
    found = read_volume(result / "labels.nii.gz").volume.voxels
    exact = genunet.segment(real_folder, device="cpu", precision="fp32").labels.voxels
    assert min(dice(region.mask(found), region.mask(exact)) for region in Region) > 0.98


@needs_x86
@pytest.mark.parametrize(("asked", "incomplete"), [("auto", "fp32"), ("int8", "int8")])
def test_an_incomplete_exam_runs_in_int8_only_on_request(monkeypatch, asked, incomplete):
    among = Precision.among
    monkeypatch.setattr(
        Precision, "among", lambda own, bf16, int8: among(own, bf16=False, int8=int8)
    )
    segmenter = genunet.Segmenter(device="cpu", precision=asked)
    for sequences, precision in ((list(Sequence), "int8"), (list(Sequence)[1:], incomplete)):
        assert segmenter.provenance(sequences, ())["model"]["runtime"] == f"openvino {precision}"


def test_an_answer_outlives_the_next_one():
    predict = genunet.Segmenter(prune="L3", device="cpu").runtime.predict
    image = np.random.default_rng(0).normal(size=(4, 32, 32, 32)).astype(np.float32)
    first = predict(image)
    before = first.copy()
    assert not np.array_equal(predict(-image), before)
    np.testing.assert_array_equal(first, before)


@needs_x86
def test_calibration_keeps_int8_only_where_it_is_cheap(tmp_path, monkeypatch):
    for seed in range(2):
        write_case(tmp_path / "data" / f"case{seed}", seed, 2.0)
    exams = find_labelled(tmp_path / "data")[0]
    cases = check_and_cache(exams, None, 2.0, tmp_path / "cache", lambda: None)
    model = ModelFolder.open()
    assert calibration.calibrate(model, cases) == (None, None)

    monkeypatch.setattr(calibration, "LEAST_CASES", 2)
    monkeypatch.setattr(calibration, "MAX_DICE_COST", 0.05)  # one small case is a noisy judge
    steps, _ = calibration.calibrate(model, cases)
    assert steps.keys() == model.int8_steps(model.form).keys()

    coarse = {name: 300 * step for name, step in steps.items()}
    monkeypatch.setattr(calibration, "measure_steps", lambda *_: coarse)
    steps, cost = calibration.calibrate(model, cases)
    assert steps is None
    assert cost > 0.05
