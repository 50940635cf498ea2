"""The share of a training step's CPU time that goes into drawing and augmenting its batch.

Usage: augmentation_share.py CASES [SECONDS [SETTINGS.toml ...]]

Runs on one thread, on the first few labelled cases of the folder, and repeats batches and steps
for SECONDS each. Settings files take the place of the built-in rows.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from genunet.runtime.allocator import keep_freed_pages
from genunet.training.appearance import Appearance
from genunet.training.cases import check_and_cache, find_labelled
from genunet.training.patches import PatchSampler
from genunet.training.settings import PRESETS, combine, read_settings_file
from genunet.training.trainer import Trainer

CASES = 3
TABLES = Path(__file__).parents[1] / "recipes" / "tables-cpu.toml"
ROWS = {name: [preset] for name, preset in PRESETS.items()} | {
    TABLES.name: [PRESETS["paper"], read_settings_file(TABLES)]
}


def mean_cpu_seconds(work, seconds):
    work()  # the first call sets much up
    start, calls = time.process_time(), 0
    while time.process_time() < start + seconds:
        work()
        calls += 1
    return (time.process_time() - start) / calls


def measure(settings, cases, seconds):
    """The seconds of a batch, and of a whole step with its batch."""
    sampler, rng = PatchSampler(cases, settings, torch.device("cpu")), np.random.default_rng(0)

    def draw():
        Appearance(settings.augmentation, settings.data.spacing_mm, rng)(*sampler.draw(rng))

    step = Trainer(settings, cases, torch.device("cpu")).step
    return mean_cpu_seconds(draw, seconds), mean_cpu_seconds(step, seconds)


def main(data, seconds=20, *files):
    keep_freed_pages()
    torch.set_num_threads(1)
    exams = find_labelled(Path(data))[0][:CASES]
    rows = {file: [read_settings_file(Path(file))] for file in files} or ROWS
    print("| Setting | Batch, ms | Whole step, ms | Share |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        for name, layers in rows.items():
            settings = combine(*layers)
            spacing_mm = settings.data.spacing_mm
            cases = check_and_cache(exams, None, spacing_mm, Path(cache), lambda: None)
            batch, step = measure(settings, cases, float(seconds))
            print(f"| {name} | {1000 * batch:.0f} | {1000 * step:.0f} | {batch / step:.1%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
