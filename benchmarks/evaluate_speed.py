"""Time `genunet evaluate` against the `brats-evaluation` package on the same masks.

    python -m venv PEER && PEER/bin/pip install brats-evaluation
    python benchmarks/evaluate_speed.py BRATS_FOLDER --peer PEER/bin/brats-evaluate

The predictions are the folder's own labels, bent, shifted and sprinkled with false specks.
Each program is timed as a whole process, from its start to its written results.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from genunet.imaging.labels import CLASSES, Labels
from genunet.imaging.volume import bounding_box
from genunet.sources.label_files import label_files
from genunet.sources.layouts import find_exams

GOAL = 5.0


def spoiled(labels: Labels, specks: int, rng: np.random.Generator) -> Labels:
    box = bounding_box(labels > 0, margin=12)
    shape = labels[box].shape
    bends = [ndimage.zoom(rng.normal(0, 2, (6, 6, 6)), np.array(shape) / 6, order=1) for _ in shape]
    result = np.zeros_like(labels)
    result[box] = ndimage.map_coordinates(labels[box], np.indices(shape) + bends, order=0)
    places = rng.integers(np.array(labels.shape) // 4, np.array(labels.shape) * 3 // 4, (specks, 3))
    result[tuple(places.T)] = rng.integers(1, len(CLASSES), specks)
    return result


def write_masks(data: Path, folder: Path, cases: int | None, specks: int) -> int:
    """Both sides as BraTS 2023 files, the one layout that the peer reads."""
    files = label_files(label for exam in find_exams([data]) for label in exam.labels)[:cases]
    rng = np.random.default_rng(0)
    for number, file in enumerate(files):
        truth = file.read()
        sides = {"reference": truth.voxels, "predictions": spoiled(truth.voxels, specks, rng)}
        for side, voxels in sides.items():
            (folder / side).mkdir(exist_ok=True)
            name = f"BraTS-GLI-{number:05}-000{'-seg' if side == 'reference' else ''}.nii.gz"
            nib.save(nib.Nifti1Image(voxels, truth.affine), folder / side / name)
    return len(files)


def seconds(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder of BraTS cases with labels")
    parser.add_argument("--peer", type=Path, required=True, help="the brats-evaluate program")
    parser.add_argument("--cases", type=int, help="use only the first so many")
    parser.add_argument("--specks", type=int, default=3, help="false voxels in each prediction")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = write_masks(options.data, folder, options.cases, options.specks)
        predictions, reference = folder / "predictions", folder / "reference"
        ours = [sys.executable, "-m", "genunet", "evaluate", predictions, reference]
        ours += ["-o", folder / "ours"]
        peer = [options.peer, "--pred_path", predictions, "--ref_path", reference]
        peer += ["--config", "gli", "--summary_json", folder / "peer.json"]
        commands = {
            "genunet": ours,
            "genunet, one worker": [*ours, "--workers", "1"],
            "brats-evaluation": peer,
        }
        # In turns, so that a busy spell of the machine slows all alike.
        rounds = [[seconds(c) for c in commands.values()] for _ in range(options.repeats)]
        scored = json.loads((folder / "peer.json").read_text())["metrics"]
    if sum("error" not in case for case in scored) != cases:
        sys.exit("brats-evaluation did not score every case, so the times cannot be compared")
    medians = dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    print(f"{cases} cases, median of {options.repeats} runs; the goal is {GOAL:g}x")
    for name, median in medians.items():
        print(f"{name:22}{median:7.2f} s {medians['brats-evaluation'] / median:6.1f}x")


if __name__ == "__main__":
    main()
