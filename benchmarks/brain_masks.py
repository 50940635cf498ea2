"""Score the brain extractor against reference masks, as scans are and under stress.

    python benchmarks/brain_masks.py DATA [--brats VALIDATION] [--model RUN/model]

DATA holds heads/, of which only the model's held-out subjects count, and raw/tcga_fg_6692/.
With --brats, those cases' tumors are also set against the skulls of the held-out heads, and the
cases themselves go through the extractor, which should leave them whole. Needs genunet[train].
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from genunet.evaluation.overlap import Overlap, dice
from genunet.imaging.resampling import resample, with_spacing
from genunet.imaging.volume import Grid, Mask, Volume
from genunet.preprocessing.brain import extract_with
from genunet.runtime.brain_model import BUNDLED, BrainModel
from genunet.sources.layouts import find_exams
from genunet.sources.volume_files import read_volume
from genunet.training.brain.export import as_volume
from genunet.training.brain.heads import Head, head_files, read_donor, read_head
from genunet.training.brain.implants import with_surface_tumor

GOAL = 0.95


def mask_of(model: BrainModel, volume: Volume) -> tuple[Mask, float]:
    found = extract_with(model, [volume])
    return resample(found.probability, volume.grid).voxels > 0.5, found.score


def turned(grid: Grid, axis: str, degrees: float) -> Grid:
    turn, center = np.eye(4), grid.corners.mean(0)
    turn[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    turn[:3, 3] = center - turn[:3, :3] @ center
    return Grid(grid.shape, turn @ grid.affine).crop(tuple(slice(-8, n + 8) for n in grid.shape))


def stresses(image: Volume, brain: Volume) -> Iterator[tuple[str, Volume]]:
    rng, grid, voxels = np.random.default_rng(0), image.grid, image.voxels
    slabs = Grid((*grid.shape[:2], grid.shape[2] // 3), grid.affine @ np.diag([1, 1, 3, 1]))
    noise = rng.normal(0, 0.12, (2, *grid.shape))
    middle = int(np.nonzero(brain.voxels)[2].mean())
    yield "as scanned", image
    yield "6 mm slices", resample(image, slabs)
    yield "turned 30 degrees", resample(image, turned(grid, "z", 30))
    yield "nodding 30 degrees", resample(image, turned(grid, "x", 30))
    yield "upper half", image.crop(tuple(map(slice, (0, 0, middle), grid.shape)))
    yield "noisy", Volume(np.hypot(voxels + noise[0], noise[1]), grid.affine)
    yield "stripped", Volume(voxels * brain.voxels, grid.affine)


def held_out_heads(model: BrainModel, heads: list[Head]) -> None:
    print("Held-out heads:", ", ".join(head.name for head in heads))
    rows: dict[str, list[str]] = {}
    for head in heads:
        brain = as_volume(head.brain)
        for name, volume in stresses(as_volume(head.image), brain):
            mask, score = mask_of(model, volume)
            overlap = dice(mask, resample(brain, volume.grid).voxels > 0.5)
            rows.setdefault(name, []).append(f"{overlap:.3f} ({score:.2f})")
    for name, cells in rows.items():
        print(f"  {name:20} Dice (score)", *cells)


def clinical_exam(model: BrainModel, folder: Path) -> bool:
    print("Clinical exam, each sequence alone")
    overlaps = []
    for mask_file in sorted((folder / "brain_masks").iterdir()):
        (image_file,) = (folder / "exam").glob(f"*_{mask_file.name}")
        volume = read_volume(image_file).volume
        started = time.process_time()
        mask, score = mask_of(model, volume)
        seconds = time.process_time() - started
        overlaps.append(
            dice(mask, resample(read_volume(mask_file).volume, volume.grid).voxels > 0.5)
        )
        print(f"  {mask_file.name:20} Dice {overlaps[-1]:.3f} ({score:.2f}), {seconds:.2f} CPU s")
    return min(overlaps) >= GOAL


def tumors(model: BrainModel, heads: list[Head], brats: Path) -> None:
    rng = np.random.default_rng(0)
    shares: dict[str, list[float]] = {}

    def note(name: str, mask: Mask, wanted: Mask) -> None:
        shares.setdefault(name, []).append(Overlap.of(mask, wanted).sensitivity)

    for files in find_exams([brats]):
        donor, exam = read_donor(files), files.read()
        for head in heads:
            changed, tumor = with_surface_tumor(head, donor, rng)
            mask, _ = mask_of(model, as_volume(changed.image))
            note("tumor at the skull", mask, tumor.numpy() > 0.5)
        grid = with_spacing(exam.reference.grid, 1)
        mask = resample(extract_with(model, list(exam.volumes.values())).probability, grid).voxels
        for name, volume in (
            ("brain", exam.reference),
            ("tumor", read_volume(files.labels[0]).volume),
        ):
            wanted = resample(Volume(volume.voxels > 0, volume.affine), grid).voxels > 0.5
            note(f"stripped case's {name}", mask > 0.5, wanted)
    print("Share kept inside the mask")
    for name, kept in shares.items():
        print(f"  {name:22} mean {np.mean(kept):.3f}, least {min(kept):.3f}, of {len(kept)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--brats", type=Path)
    parser.add_argument("--model", type=Path, default=BUNDLED)
    options = parser.parse_args()
    model = BrainModel(options.model, bf16=True)
    record = json.loads((options.model / "model.json").read_bytes())["training"]
    heads = [read_head(*files) for files in head_files(options.data / "heads")]
    heads = [head for head in heads if head.subject in record["held_out_subjects"]]
    held_out_heads(model, heads)
    if options.brats:
        tumors(model, heads, options.brats)
    return 0 if clinical_exam(model, options.data / "raw" / "tcga_fg_6692") else 1


if __name__ == "__main__":
    raise SystemExit(main())
