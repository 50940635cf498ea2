"""Two CPU processes under `torchrun`, on the loopback interface."""

import json
import os
import shutil
import socket
import subprocess
import sys

from phantoms import TINY
from settings_files import write_toml

from genunet.training.checkpoint import read_checkpoint

# The real command, with a note of each rank's state after each step, and Ctrl-C for one rank.
WITNESS = """
import atexit, hashlib, json, os, signal, sys, weakref
sys.modules["openvino"] = None
import torch
from genunet.cli import main
from genunet.training import review
from genunet.training.trainer import Trainer

def digest(tensors):
    return hashlib.sha256(b"".join(t.numpy().tobytes() for t in tensors)).hexdigest()

def step(trainer, real=Trainer.step):
    batch, figures, at = digest(trainer.draw()[:1]), real(trainer), trainer.position
    state = digest(trainer.modules.state_dict().values())
    with open(f"rank{trainer.ranks.index}.jsonl", "a") as log:
        note = [batch, state, at.step, at.seconds, at.cut, at.adversary_stopped_at]
        print(json.dumps(note), file=log)
    if at.step == 20:
        group = weakref.ref(torch.distributed.group.WORLD)
        atexit.register(lambda: group() and print("The group outlived the run."))
    if (trainer.ranks.index, at.step) == (1, 13):
        signal.raise_signal(signal.SIGINT)
    return figures

signal.signal(signal.SIGINT, signal.default_int_handler)
Trainer.step, review.draw_curves = step, lambda *given: None
main()
"""
SETTINGS = TINY | {
    "budget": {"steps": 20, "minutes": 60},
    "branch": {"stop_error": 0, "stop_after": 0},
    "pruning": {"auto": True, "after": 0.5, "tolerance": 1},
}


def torchrun(folder, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *options, "witness.py", *arguments],
        cwd=folder,
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_ranks_stay_identical_through_every_decision_and_resume(cohort, cases, tmp_path):
    (tmp_path / "witness.py").write_text(WITNESS)
    shutil.copytree(cases[0].cache.parent, tmp_path / "run" / "cache")
    config = write_toml(tmp_path / "s.toml", SETTINGS)
    command = ("train", cohort, "-o", "run", "--device", "cpu", "--config", config)
    broken, resumed = torchrun(tmp_path, *command), torchrun(tmp_path, *command)
    assert broken.stdout.endswith("Saved at step 13. Run the same command to resume.\n")
    assert resumed.returncode == 0, resumed.stderr
    assert "outlived" not in resumed.stdout
    lines = (broken.stdout + resumed.stdout).splitlines()
    for told in ("The adversarial game ended", "Pruned to L1", "Resuming from step 13", "Trained."):
        assert sum(line.startswith(told) for line in lines) == 1

    first, second = (
        [json.loads(line) for line in (tmp_path / f"rank{rank}.jsonl").read_text().splitlines()]
        for rank in (0, 1)
    )
    assert [state for _, *state in first] == [state for _, *state in second]
    assert len({batch for batch, *_ in first + second}) == 40
    assert [note[2] for note in second] == list(range(1, 21))
    assert second[-1][4:] == ["L2", 10]
    position = read_checkpoint(tmp_path / "run" / "checkpoint.safetensors")[1]
    assert position.pruned_at == {"L1": 12, "L2": 16}
