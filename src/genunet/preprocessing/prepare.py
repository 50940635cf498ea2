"""The network's input: the brain's box, aligned, on cubic voxels, with normalized intensities.

Registration and brain extraction are skipped where the images show that they are not needed.
"""

from dataclasses import dataclass

import numpy as np

from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.resampling import resample, resample_mask, with_spacing
from genunet.imaging.threads import side_by_side
from genunet.imaging.volume import Affine, Grid, Mask, Volume, Voxels, bounding_box
from genunet.preprocessing import checks
from genunet.preprocessing.alignment import align
from genunet.preprocessing.checks import Quality
from genunet.preprocessing.contrast import check_contrast
from genunet.preprocessing.foreground import Foreground, find_foreground
from genunet.preprocessing.intensity import normalize
from genunet.preprocessing.skull import has_skull

# Part of every cache key and model folder: raise it when the same exam would give other input.
VERSION = 1
SIZE_MULTIPLE = 16


@dataclass(frozen=True, eq=False)
class Prepared:
    image: Volume  # (i, j, k, sequence), float32, canonical; a missing sequence is all 0
    brain: Volume  # its mask, on the same grid
    source: Grid  # the way back: where the labels belong
    transforms: dict[Sequence, Affine]  # from each sequence's world to the reference's
    quality: Quality
    blind: dict[Sequence, Mask]  # where in the brain a sequence has no signal at all

    @property
    def sequences(self) -> tuple[Sequence, ...]:
        return tuple(self.transforms)

    def sequence(self, sequence: Sequence) -> Volume:
        return Volume(self.image.voxels[..., list(Sequence).index(sequence)], self.image.affine)


def prepare(exam: Exam, spacing_mm: float = 1.0, trust_names: bool = False) -> Prepared:
    """`trust_names` skips the check of each sequence's name against its contrast."""
    quality = Quality(list(exam.warnings))
    present = [s for s in Sequence if s in exam.volumes]
    found = side_by_side(lambda s: find_foreground(exam.volumes[s], s.display), present)
    stripped = {s for s, foreground in found.items() if not has_skull(foreground)}
    alignments = align(found, exam.reference_sequence)
    checks.judge_alignments(alignments, exam.reference_sequence, quality)
    transforms = {s: alignments[s].transform if s in alignments else np.eye(4) for s in found}
    found = {s: foreground.moved(transforms[s]) for s, foreground in found.items()}

    outline = exam.brain_mask
    if len(stripped) < len(found):
        outline = _outline_in_head(exam, transforms, quality)
    elif outline:
        checks.judge_own_mask(outline, found[exam.reference_sequence].mask, quality)
    # A stripped sequence that had to be moved may have been stripped in the wrong place.
    bounding = [s for s in found if outline or s not in alignments or not alignments[s].moved]
    extents = [_extent(outline)] if outline else [found[s].mask.grid for s in bounding]
    grid = _working_grid(exam.reference.canonical().grid, extents, spacing_mm)

    image = np.zeros((*grid.shape, len(Sequence)), np.float32, order="F")
    channels = {s: image[..., list(Sequence).index(s)] for s in found}
    shown = side_by_side(lambda s: _place(found[s], s in stripped, grid, channels[s]), present)
    brain = _brain([shown[s] for s in bounding], outline, grid)
    checks.judge_coverage(shown, Volume(brain, grid.affine), quality)
    blind = {sequence: (channel == 0) & brain for sequence, channel in channels.items()}
    side_by_side(lambda s: normalize(channels[s], brain, s.display, out=channels[s]), present)
    checks.check_distinct(channels, brain)
    if not trust_names:
        check_contrast(channels, blind, brain, spacing_mm, quality)
    volumes = Volume(image, grid.affine), Volume(brain, grid.affine)
    return Prepared(*volumes, exam.reference.grid, transforms, quality, blind)


def _outline_in_head(exam: Exam, transforms: dict[Sequence, Affine], quality: Quality) -> Volume:
    from genunet.preprocessing import brain

    ordered = dict.fromkeys([exam.reference_sequence, *transforms])  # the first gives the axes
    volumes = [exam.volumes[s].moved(transforms[s]) for s in ordered]
    mask = brain.extract_brain(volumes, bf16=False)  # its edge decides every voxel's scale
    if exam.brain_mask:
        if (
            mask.score >= brain.FLAG_BELOW
        ):  # else ours is no yardstick, and may be why they gave one
            checks.judge_own_mask(exam.brain_mask, mask.probability, quality)
        return exam.brain_mask
    limits = brain.STOP_BELOW, brain.FLAG_BELOW
    quality.judge(
        "brain_mask",
        mask.score,
        f"doubtful brain mask: {mask.doubt}; is it a scan of a whole head?",
        limits,
    )
    return mask.probability


def _extent(outline: Volume) -> Grid:
    box = bounding_box(outline.voxels > 0.5, margin=1)
    assert box is not None  # an empty mask is refused where it is read or made
    return outline.grid.crop(box)


def _working_grid(reference: Grid, extents: list[Grid], spacing_mm: float) -> Grid:
    grid = with_spacing(reference, spacing_mm)
    box = []
    for side in grid.box_around(*extents):
        checks.check_brain_width((side.stop - side.start) * spacing_mm)
        padding = -(side.stop - side.start) % SIZE_MULTIPLE
        box.append(slice(side.start - padding // 2, side.stop + padding - padding // 2))
    return grid.crop(tuple(box))


def _place(foreground: Foreground, stripped: bool, grid: Grid, channel: Voxels) -> Mask:
    """Resample a sequence into its channel, and give where it shows something."""
    channel[...] = resample(foreground.signal, grid).voxels
    return resample_mask(foreground.mask, grid) if stripped else channel != 0


def _brain(shown: list[Mask], outline: Volume | None, grid: Grid) -> Mask:
    brain = np.zeros(grid.shape, bool, order="F")
    for mask in shown:
        brain |= mask
    return brain & resample_mask(outline, grid) if outline else brain
