"""Deciding each voxel's tissue. Probabilities are resampled, never labels."""

from dataclasses import dataclass

import numpy as np

from genunet.imaging.labels import Labels, Tissue
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Box, Grid, Volume, Voxels, bounding_box, within
from genunet.segmentation.specks import remove_specks

# Interpolation cannot lift a voxel over one half unless a neighbor is over it.
LIKELY = 0.5
MARGIN_VOXELS = 2


@dataclass(frozen=True, eq=False)
class Outline:
    labels: Volume
    removed_mm3: tuple[float, ...]  # the specks that were taken out


def outline(probabilities: Volume, brain: Volume, target: Grid) -> Outline:
    """`probabilities` has a channel for each tissue, and shares the brain mask's grid."""
    labels = Volume(np.zeros(target.shape, np.uint8, order="F"), target.affine)
    canonical = labels.canonical()  # a view; deciding here makes the axis order irrelevant
    likely = (probabilities.voxels[..., Tissue.BACKGROUND] < LIKELY) & brain.voxels
    if (box := bounding_box(likely, MARGIN_VOXELS)) is None:
        return Outline(labels, ())
    near = probabilities.crop(box)
    target_box = _covering(near.grid, canonical.grid)
    if canonical.voxels[target_box].size == 0:
        return Outline(labels, ())
    grid = canonical.grid.crop(target_box)
    core, edema, enhancing = (
        resample(Volume(near.voxels[..., tissue] * brain.voxels[box], near.affine), grid).voxels
        for tissue in (Tissue.CORE, Tissue.EDEMA, Tissue.ENHANCING)
    )
    whole = core + edema + enhancing
    found = _nested_regions(whole, core + enhancing, enhancing)
    removed = remove_specks(found, whole, grid.voxel_mm3)
    canonical.voxels[target_box] = found
    return Outline(labels, removed)


def _covering(part: Grid, grid: Grid) -> Box:
    return within(grid.box_around(part), grid.shape)


def _nested_regions(whole: Voxels, core: Voxels, enhancing: Voxels) -> Labels:
    labels = np.zeros(whole.shape, np.uint8, order="F")
    labels[whole > LIKELY] = Tissue.EDEMA
    labels[core > LIKELY] = Tissue.CORE
    labels[enhancing > LIKELY] = Tissue.ENHANCING
    return labels
