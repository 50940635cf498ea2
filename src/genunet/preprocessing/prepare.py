"""The network's input: the brain's box, on cubic voxels, with normalized intensities."""

from dataclasses import dataclass

import numpy as np

from genunet.errors import InputError
from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.resampling import resample, with_spacing
from genunet.imaging.volume import Grid, Volume
from genunet.preprocessing import checks
from genunet.preprocessing.foreground import find_foreground
from genunet.preprocessing.intensity import normalize
from genunet.preprocessing.skull import has_skull

# Part of every cache key and model folder: raise it when the same exam would give other input.
VERSION = 1
SIZE_MULTIPLE = 16


@dataclass(frozen=True, eq=False)
class Prepared:
    image: Volume  # (i, j, k, sequence), float32, canonical
    brain: Volume  # its mask, on the same grid
    source: Grid  # the way back: where the labels belong
    warnings: tuple[str, ...]

    def sequence(self, sequence: Sequence) -> Volume:
        return Volume(self.image.voxels[..., list(Sequence).index(sequence)], self.image.affine)


def prepare(exam: Exam, spacing_mm: float = 1.0) -> Prepared:
    found = {s: find_foreground(volume, s.display) for s, volume in exam.volumes.items()}
    if with_skull := [s.display for s, foreground in found.items() if has_skull(foreground)]:
        raise InputError(f"not skull-stripped: {', '.join(with_skull)}")
    grid = _working_grid(
        exam.reference.canonical().grid, [f.mask.grid for f in found.values()], spacing_mm
    )
    masks = {s: resample(f.mask, grid).voxels > 0.5 for s, f in found.items()}
    brain = np.zeros(grid.shape, bool, order="F")
    for mask in masks.values():
        brain |= mask
    checks.check_brain_size(np.count_nonzero(brain) * grid.voxel_mm3 / 1000)
    warnings = (*exam.warnings, *checks.coverage_warnings(masks, brain))
    image = np.zeros((*grid.shape, len(Sequence)), np.float32, order="F")
    for channel, sequence in enumerate(Sequence):
        signal = resample(found[sequence].signal, grid).voxels
        normalize(signal, brain, sequence.display, out=image[..., channel])
    sparse = np.s_[::4, ::4, ::4]
    checks.check_distinct(dict(zip(Sequence, image[sparse][brain[sparse]].T, strict=True)))
    return Prepared(
        Volume(image, grid.affine), Volume(brain, grid.affine), exam.reference.grid, warnings
    )


def _working_grid(reference: Grid, foregrounds: list[Grid], spacing_mm: float) -> Grid:
    grid = with_spacing(reference, spacing_mm)
    box = []
    for side in grid.box_around(*foregrounds):
        padding = -(side.stop - side.start) % SIZE_MULTIPLE
        box.append(slice(side.start - padding // 2, side.stop + padding - padding // 2))
    return grid.crop(tuple(box))
