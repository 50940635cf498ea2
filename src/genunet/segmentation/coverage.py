"""Whether the scans show all of the tumor. One that covers most of the brain may still not."""

from collections.abc import Mapping

import numpy as np

from genunet.imaging.exam import Sequence
from genunet.imaging.volume import Mask, Volume, bounding_box
from genunet.preprocessing.checks import Quality

LEAST_IN_T1CE, FULL_COVERAGE = 0.85, 0.97
REACH_MM = 4  # the outline tends to end a little before the signal does
LEAST_CUT_MM2 = 50
TRUST_WHEN_CUT = 0.6


def judge_tumor_coverage(
    tumor: Volume, blind: Mapping[Sequence, Mask], labels: Volume, quality: Quality
) -> None:
    """`tumor` and `blind` share the working grid; `labels` lie on the reference's."""
    reach = round(REACH_MM / tumor.grid.spacing[0])
    if (box := bounding_box(tumor.voxels, reach + 1)) is None:
        return
    inside, cut = tumor.voxels[box], _face_mm2(labels) > LEAST_CUT_MM2
    for sequence, mask in blind.items():
        share = 1 - np.count_nonzero(inside & mask[box]) / np.count_nonzero(inside)
        finding = f"the {sequence.display} has no signal in {1 - share:.0%} of the tumor"
        # Other sequences can stand in for any but the T1ce, which alone shows enhancement.
        stop = LEAST_IN_T1CE if sequence is Sequence.T1CE else 0
        if share < stop:
            finding += "; leave it out to outline the whole tumor without it"
        quality.judge(f"tumor_coverage_{sequence}", share, finding, (stop, FULL_COVERAGE))
        cut |= _contact(inside, mask[box], reach) * tumor.grid.spacing[0] ** 2 > LEAST_CUT_MM2
    if cut:
        quality.warnings.append(
            "the tumor reaches the edge of a scan: its volumes may be too small"
        )
        quality.trust *= TRUST_WHEN_CUT


def _face_mm2(labels: Volume) -> float:
    """The most tumor in any outermost slice."""
    grid = labels.grid
    return max(
        np.count_nonzero(np.moveaxis(labels.voxels, axis, 0)[end]) * grid.voxel_mm3 / mm
        for axis, mm in enumerate(grid.spacing.tolist())
        for end in (0, -1)
    )


def _contact(tumor: Mask, blind: Mask, reach: int) -> int:
    """The most rays along one axis that leave the tumor and stay blind. Dark fluid is patchy."""
    if np.count_nonzero(blind) == 0:
        return 0
    most = 0
    for axis in range(3):
        for way in (1, -1):
            near, dark = (np.moveaxis(mask, axis, 0)[::way] for mask in (tumor, blind))
            hit = near[: -reach - 1] & dark[reach:-1] & dark[reach + 1 :]
            most = max(most, int(np.count_nonzero(hit.any(0))))
    return most
