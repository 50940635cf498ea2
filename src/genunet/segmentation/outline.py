"""Deciding each voxel's tissue. Probabilities are resampled, never labels."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from genunet.imaging.labels import CLASSES, Labels, Region, Tissue
from genunet.imaging.resampling import resample
from genunet.imaging.volume import Grid, Volume, Voxels, bounding_box, within
from genunet.preprocessing.checks import Quality
from genunet.segmentation.specks import demote_doubtful, remove_specks
from genunet.segmentation.uncertainty import POSSIBLE, sureness

LIKELY = 0.5
MARGIN_VOXELS = 2


@dataclass(frozen=True, eq=False)
class Outline:
    labels: Volume
    regions: tuple[Region, ...] = tuple(Region)  # those that are assessable
    removed_mm3: tuple[float, ...] = ()  # the specks that were taken out
    sureness: dict[Region, float] = field(default_factory=dict)  # where a model drew it
    quality: Quality | None = None  # the exam's, with what is known only once the tumor is
    doubtful_enhancing_mm3: float = 0.0  # what was too small and unsure to count as enhancing
    probabilities: Volume | None = None  # on the working grid, where a model drew it


def outline(
    probabilities: Volume, brain: Volume, target: Grid, regions: tuple[Region, ...] = tuple(Region)
) -> Outline:
    """`probabilities` has a channel for each of CLASSES, and shares the brain mask's grid."""
    labels = Volume(np.zeros(target.shape, np.uint8, order="F"), target.affine)
    canonical = labels.canonical()  # a view; deciding here makes the axis order irrelevant
    possible = (probabilities.voxels[..., Tissue.BACKGROUND] < 1 - POSSIBLE) & brain.voxels
    box = bounding_box(possible, MARGIN_VOXELS) or (slice(0, 1),) * 3
    near = probabilities.crop(box)
    target_box = within(canonical.grid.box_around(near.grid), canonical.grid.shape)
    if canonical.voxels[target_box].size == 0:  # all of it lies beyond the reference's slices
        return Outline(labels, regions, (), dict.fromkeys(regions, float(not possible.any())))
    grid = canonical.grid.crop(target_box)
    core, edema, enhancing = (
        resample(Volume(near.voxels[..., tissue] * brain.voxels[box], near.affine), grid).voxels
        for tissue in CLASSES[1:]
    )
    maps = {Region.ENHANCING: enhancing, Region.TUMOR_CORE: core + enhancing}
    maps[Region.WHOLE_TUMOR] = maps[Region.TUMOR_CORE] + edema
    found = _labels(maps, regions)
    doubtful = _demote(found, maps, regions, grid.voxel_mm3)  # first, lest it save a speck
    removed = remove_specks(found, maps[regions[0]], grid.voxel_mm3)
    canonical.voxels[target_box] = found
    sure = {region: sureness(maps[region], grid.voxel_mm3) for region in regions}
    return Outline(labels, regions, removed, sure, doubtful_enhancing_mm3=doubtful)


def _labels(maps: dict[Region, Voxels], regions: Collection[Region]) -> Labels:
    whole, core, enhancing = (maps[region] for region in Region)
    labels = np.zeros(whole.shape, np.uint8, order="F")
    if Region.TUMOR_CORE not in regions:
        labels[whole > LIKELY] = Tissue.UNDIVIDED
        return labels
    if Region.WHOLE_TUMOR in regions:
        labels[whole > LIKELY] = Tissue.EDEMA
    inside = core > LIKELY
    labels[inside] = Tissue.CORE
    # Against the rest of the core, not against one half: that would ring each rim with necrosis.
    labels[inside & (enhancing > core / 2)] = Tissue.ENHANCING
    return labels


def _demote(
    labels: Labels, maps: dict[Region, Voxels], regions: Collection[Region], voxel_mm3: float
) -> float:
    """Doubtful parts stay tumor, as the tissue around them. Gives the enhancing volume lost."""
    if Region.ENHANCING not in regions:
        return 0.0
    core, enhancing = Region.TUMOR_CORE, Region.ENHANCING
    lost = demote_doubtful(labels, enhancing, maps[enhancing], voxel_mm3, Tissue.CORE)
    if Region.WHOLE_TUMOR in regions:
        demote_doubtful(labels, core, maps[core], voxel_mm3, Tissue.EDEMA)
    return lost


def region_probability(probabilities: Volume, brain: Volume, region: Region) -> Volume:
    channels = [tissue for tissue in region.tissues if tissue in CLASSES]
    summed = sum(probabilities.voxels[..., channel] for channel in channels)
    return Volume(summed * brain.voxels, probabilities.affine)
