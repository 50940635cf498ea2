"""One training run of the brain extractor, from folders of scans to a model folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genunet import __version__
from genunet.errors import UsageError
from genunet.files import make_output_folder, read_versioned, write_json
from genunet.training.brain.export import export
from genunet.training.brain.fitting import Checkpoint, fit
from genunet.training.brain.heads import Head, head_files, read_donor, read_head
from genunet.training.brain.samples import Samples
from genunet.training.cases import find_labelled
from genunet.training.hardware import describe

FORMAT, FORMAT_VERSION = "genunet-brain-run", 1


def train(
    heads_folder: Path,
    brats: Path,
    run: Path,
    minutes: float,
    hold_out: set[str],
    seed: int,
    say: Callable[[str], None],
) -> Path:
    heads, held_out = _split([read_head(*files) for files in head_files(heads_folder)], hold_out)
    cases, _ = find_labelled(brats)
    record = {
        "seed": seed,
        "subjects": sorted({head.subject for head in heads}),
        "held_out_subjects": sorted(hold_out),
        "tumor_cases": [case.name for case in cases],
    }
    _claim(run, record)
    torch.manual_seed(seed)
    checkpoint = run / "checkpoint.safetensors"
    state = Checkpoint.read(checkpoint) if checkpoint.exists() else Checkpoint()

    def report(loss: float) -> None:
        say(f"{state.seconds / 60:.0f} of {minutes:g} min, step {state.steps}, loss {loss:.4f}")

    if state.seconds < 60 * minutes:
        say(f"Reading {len(cases)} tumor cases for {len(heads)} volumes of heads")
        donors = [read_donor(case) for case in cases]
        samples = Samples(heads, donors, np.random.default_rng([seed, state.steps]))
        fit(state, samples, 60 * minutes, checkpoint, report)
    effort = {
        "genunet_version": __version__,
        "steps": state.steps,
        "minutes": round(state.seconds / 60, 2),
        "hardware": describe(torch.device("cpu")),
    }
    export(state.network, run / "model", heads[0], held_out, effort | record)
    return run / "model"


def _split(heads: list[Head], hold_out: set[str]) -> tuple[list[Head], list[Head]]:
    subjects = {head.subject for head in heads}
    if unknown := hold_out - subjects:
        known = ", ".join(sorted(subjects))
        raise UsageError(f"there is no subject {min(unknown)} to hold out; choose from {known}")
    if hold_out == subjects:
        raise UsageError("every subject is held out, which leaves none to train on")
    return (
        [head for head in heads if head.subject not in hold_out],
        [head for head in heads if head.subject in hold_out],
    )


def _claim(run: Path, record: dict[str, Any]) -> None:
    """Resuming with another split would score subjects that were trained on."""
    make_output_folder(run)
    path, content = run / "run.json", {"format": FORMAT, "format_version": FORMAT_VERSION} | record
    if path.exists() and read_versioned(path, FORMAT, FORMAT_VERSION) != content:
        raise UsageError(f"{run} was started with other data or another seed; choose a new folder")
    write_json(path, content)
