"""The network's input: the brain's box, on cubic voxels, with normalized intensities."""

from dataclasses import dataclass

import numpy as np

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.resampling import resample, with_spacing
from genunet.imaging.volume import Grid, Volume
from genunet.preprocessing.foreground import find_foreground
from genunet.preprocessing.intensity import normalize

# Part of every cache key and model folder: raise it when the same exam would give other input.
VERSION = 1
SIZE_MULTIPLE = 16


@dataclass(frozen=True, eq=False)
class Prepared:
    image: Volume  # (i, j, k, sequence), float32, canonical
    brain: Volume  # its mask, on the same grid
    source: Grid  # the way back: where the labels belong
    warnings: tuple[str, ...]


def prepare(exam: Exam, spacing_mm: float = 1.0) -> Prepared:
    found = {s: find_foreground(volume, s.display) for s, volume in exam.volumes.items()}
    grid = _working_grid(
        exam.reference.canonical().grid, [f.mask.grid for f in found.values()], spacing_mm
    )
    masks = {s: resample(f.mask, grid).voxels > 0.5 for s, f in found.items()}
    brain = np.zeros(grid.shape, bool, order="F")
    for mask in masks.values():
        brain |= mask
    image = np.zeros((*grid.shape, len(Sequence)), np.float32, order="F")
    for channel, sequence in enumerate(Sequence):
        signal = resample(found[sequence].signal, grid).voxels
        normalize(signal, brain, sequence.display, out=image[..., channel])
    return Prepared(
        Volume(image, grid.affine), Volume(brain, grid.affine), exam.reference.grid, exam.warnings
    )


def _working_grid(reference: Grid, foregrounds: list[Grid], spacing_mm: float) -> Grid:
    grid = with_spacing(reference, spacing_mm)
    box = []
    for side in grid.box_around(*foregrounds):
        padding = -(side.stop - side.start) % SIZE_MULTIPLE
        box.append(slice(side.start - padding // 2, side.stop + padding - padding // 2))
    return grid.crop(tuple(box))
