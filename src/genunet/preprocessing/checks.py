"""Faults in an exam that would give a wrong outline that looks right."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from genunet.errors import InputError
from genunet.imaging.exam import Sequence
from genunet.imaging.resampling import resample_mask
from genunet.imaging.volume import Mask, Volume, Voxels, bounding_box
from genunet.preprocessing import alignment
from genunet.preprocessing.alignment import Alignment

SAME_IMAGE_CORRELATION = 0.995  # real T1 and T1ce pairs stay well below
LEAST_BRAIN_ML, SMALL_BRAIN_ML = 250, 850
MOST_BRAIN_ML, MOST_BRAIN_WIDTH_MM = 2700, 340  # the width allows for a turned box's corners
COVERAGE_LIMITS = (0.5, 0.93)
OWN_MASK_LIMITS = (0.86, 0.92)
WHOLE_CUT_CM2 = 45  # a flat side larger than this is where all the scans end


@dataclass
class Quality:
    """What preparing an exam found: scores from 0 to 1, and warnings for the low ones."""

    warnings: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    trust: float = 1.0  # falls with each score that is flagged

    def judge(self, name: str, score: float, finding: str, limits: tuple[float, float]) -> None:
        """Stop the exam below the first limit, and flag it below the second."""
        stop, flag = limits
        if score < stop:
            raise InputError(finding)
        self.scores[name] = round(score, 2)
        if score < flag:
            self.warnings.append(finding)
            self.trust *= 1 - 0.25 * (flag - score) / (flag - stop)


def judge_alignments(
    alignments: Mapping[Sequence, Alignment], reference: Sequence, quality: Quality
) -> None:
    for sequence, found in alignments.items():
        pair = f"the {sequence.display} and the {reference.display}"
        if found.score < alignment.FAILED_BELOW:
            finding = f"registration failed: {pair} do not match; are they scans of one head?"
        elif found.moved or found.shift_mm < alignment.FLAGGED_RESIDUAL_MM:
            finding = f"{pair} match poorly; check their alignment"
        else:
            finding = f"{pair} lie about {found.shift_mm:.0f} mm apart"
        limits = alignment.FAILED_BELOW, alignment.FLAG_BELOW
        quality.judge(f"registration_{sequence}", found.score, finding, limits)


def judge_own_mask(own: Volume, seen: Volume, quality: Quality) -> None:
    """A mask drawn on another sequence, before the head moved, looks as good as the right one."""
    inside = seen.voxels > 0.5
    shared = np.count_nonzero(resample_mask(own, seen.grid) & inside)
    own_size = np.count_nonzero(own.voxels) * own.grid.voxel_mm3 / seen.grid.voxel_mm3
    dice = 2 * shared / (own_size + np.count_nonzero(inside))
    finding = (
        f"your brain mask fits the scans' brain with a Dice of only {dice:.2f}; "
        "it must lie on the T1ce, else the FLAIR, else the T2"
    )
    quality.judge("brain_mask", float(dice), finding, OWN_MASK_LIMITS)


def check_brain_width(width_mm: float) -> None:
    if width_mm > MOST_BRAIN_WIDTH_MM:
        raise InputError(f"the brain spans {width_mm:.0f} mm; is a mask or a voxel size wrong?")


def judge_coverage(shown: Mapping[Sequence, Mask], brain: Volume, quality: Quality) -> None:
    voxels = np.count_nonzero(brain.voxels)
    brain_ml = voxels * brain.grid.voxel_mm3 / 1000
    size = f"the brain measures {brain_ml:.0f} mL; is it cut short, or a mask or voxel size wrong?"
    if brain_ml > MOST_BRAIN_ML:
        raise InputError(size)
    share_of_small = min(brain_ml / SMALL_BRAIN_ML, 1)
    quality.judge("brain_size", share_of_small, size, (LEAST_BRAIN_ML / SMALL_BRAIN_ML, 1))
    if share_of_small == 1 and _largest_flat_side_cm2(brain) > WHOLE_CUT_CM2:
        quality.warnings.append("the scans end inside the brain; tumor beyond them is not seen")
    for sequence, mask in shown.items():
        share = np.count_nonzero(mask & brain.voxels) / voxels
        finding = f"the {sequence.display} covers only {share:.0%} of the brain"
        quality.judge(f"coverage_{sequence}", share, finding, COVERAGE_LIMITS)


def _largest_flat_side_cm2(brain: Volume) -> float:
    inside = brain.voxels[bounding_box(brain.voxels)]
    faces = (np.moveaxis(inside, axis, 0)[end] for axis in range(3) for end in (1, -2))
    return max(map(np.count_nonzero, faces)) * brain.grid.spacing[0] ** 2 / 100


def check_distinct(images: Mapping[Sequence, Voxels], brain: Mask) -> None:
    sparse = np.s_[::4, ::4, ::4]
    samples = {sequence: image[sparse][brain[sparse]] for sequence, image in images.items()}
    for (a, first), (b, second) in combinations(samples.items(), 2):
        if np.corrcoef(first, second)[0, 1] > SAME_IMAGE_CORRELATION:
            raise InputError(f"duplicate sequence: the {a.display} and {b.display} are one image")
