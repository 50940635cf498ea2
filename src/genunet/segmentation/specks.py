"""Removing stray specks without losing a real second lesion.

Each piece is judged on its own, never against the largest. The limits were chosen on
held-out training cases.
"""

import numpy as np

from genunet.imaging.labels import Labels, Region, Tissue
from genunet.imaging.pieces import connected_pieces
from genunet.imaging.volume import Voxels

ALWAYS_KEPT_MM3 = 750.0
SURE_MM3, SURE_PROBABILITY = 250.0, 0.75
ENHANCING_MM3 = 50.0  # BraTS's least lesion
PART_MM3, PART_PROBABILITY = 250.0, 0.9  # a piece of core or enhancement needs one of these


def remove_specks(labels: Labels, whole: Voxels, voxel_mm3: float) -> tuple[float, ...]:
    """Clear the specks in place, and give their volumes. `whole` is the tumor's probability."""
    tumor = labels > 0
    pieces, count = connected_pieces(tumor)
    members = pieces.T[tumor.T]
    voxels, certainty, enhancing = (
        np.bincount(members, weights, count + 1)
        for weights in (None, whole.T[tumor.T], labels.T[tumor.T] == Tissue.ENHANCING)
    )
    sizes = voxels * voxel_mm3
    kept = (
        (sizes >= ALWAYS_KEPT_MM3)
        | ((sizes >= SURE_MM3) & (certainty >= SURE_PROBABILITY * voxels))
        | (enhancing * voxel_mm3 >= ENHANCING_MM3)
    )
    labels.T[tumor.T] *= kept[members]
    return tuple(sorted(sizes[1:][~kept[1:]].tolist(), reverse=True))


def demote_doubtful(
    labels: Labels, region: Region, probability: Voxels, voxel_mm3: float, to: Tissue
) -> float:
    """Relabel the region's small, unsure pieces in place, and give their volume."""
    inside = region.mask(labels)
    pieces, count = connected_pieces(inside)
    members = pieces.T[inside.T]
    kept = np.bincount(members, minlength=count + 1) * voxel_mm3 >= PART_MM3
    kept[members[probability.T[inside.T] >= PART_PROBABILITY]] = True
    labels.T[inside.T] = np.where(kept[members], labels.T[inside.T], to)
    return float(np.count_nonzero(~kept[members]) * voxel_mm3)
