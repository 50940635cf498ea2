"""The lesion-wise scores of BraTS 2023."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from genunet.evaluation import conventions
from genunet.evaluation.overlap import Overlap
from genunet.evaluation.surfaces import Distances, Surface, hd95
from genunet.imaging.volume import Mask, bounding_box

ALL_NEIGHBORS = np.ones((3, 3, 3), bool)


@dataclass(frozen=True)
class LesionScores:
    dice: float
    hd95_mm: float
    found: int
    missed: int
    false: int


def score_lesions(
    prediction: Mask,
    reference: Mask,
    voxel_mm3: float,
    distances: tuple[Distances, Distances] | None,
) -> LesionScores:
    """`distances` run from the prediction to the reference and back; None if either is empty."""
    pieces, piece_count = _components(prediction)
    extents, extent_count = _components(_dilated(reference))
    piece_sizes = np.bincount(pieces[prediction], minlength=piece_count + 1)
    lesion_sizes = np.bincount(extents[reference], minlength=extent_count + 1)
    shared = np.bincount(extents[reference & prediction], minlength=extent_count + 1)
    touching = prediction & (extents > 0)
    pieces_of = _Members(extents[touching], pieces[touching])

    limit = conventions.IGNORED_LESION_MM3 * conventions.ROUNDING_SLACK
    lesions = np.flatnonzero(lesion_sizes * voxel_mm3 > limit).tolist()
    found = {lesion: own for lesion in lesions if len(own := np.unique(pieces_of[[lesion]]))}
    dice = sum(
        Overlap(int(shared[lesion]), int(piece_sizes[own].sum()), int(lesion_sizes[lesion])).dice
        for lesion, own in found.items()
    )
    total_mm = 0.0
    if distances:
        there, back = distances
        # Voxels around one corner are all connected, so each surface point has a single owner.
        piece_rows, lesion_rows = _rows(there.source, pieces), _rows(back.source, extents)
        for lesion, own in found.items():
            predicted, true = np.sort(piece_rows[own]), lesion_rows[[lesion]]
            total_mm += hd95(
                there.between_parts(predicted, true), back.between_parts(true, predicted)
            )

    missed = len(lesions) - len(found)
    false = piece_count - len(np.unique(pieces[touching]))
    total_mm += (missed + false) * conventions.LESION_HD95_OF_A_MISS_MM
    if not (count := len(lesions) + false):
        return LesionScores(1.0, 0.0, 0, 0, 0)
    return LesionScores(dice / count, total_mm / count, len(found), missed, false)


class _Members:
    """Values grouped by owner and sorted once, so that no look-up scans them all."""

    def __init__(self, owners: NDArray[np.integer], values: NDArray[np.integer]) -> None:
        order = np.argsort(owners, kind="stable")
        self._owners, self._values = owners[order], values[order]

    def __getitem__(self, owners: NDArray[np.integer] | list[int]) -> NDArray[np.intp]:
        wanted = np.asarray(owners, self._owners.dtype)  # another type would copy every owner
        starts, stops = (self._owners.searchsorted(wanted, side) for side in ("left", "right"))
        return np.concatenate([self._values[a:b] for a, b in zip(starts, stops, strict=True)])


def _rows(surface: Surface, components: NDArray[np.int32]) -> _Members:
    return _Members(components[tuple(surface.voxels.T)], np.arange(len(surface.voxels)))


def _components(mask: Mask) -> tuple[NDArray[np.int32], int]:
    components, count = np.zeros(mask.shape, np.int32), 0
    if box := bounding_box(mask):
        components[box], count = ndimage.label(mask[box], ALL_NEIGHBORS)
    return components, count


def _dilated(mask: Mask) -> Mask:
    """Dilate with the 18-neighborhood, which is three 3 x 3 squares. Shifts outrun SciPy here."""
    for _ in range(conventions.LESION_DILATIONS):
        along_i, along_j = _widened(mask, 0), _widened(mask, 1)
        mask = _widened(along_i, 1) | _widened(along_i | along_j, 2)
    return mask


def _widened(mask: Mask, axis: int) -> Mask:
    wider = mask.copy()
    source, target = mask.swapaxes(0, axis), wider.swapaxes(0, axis)
    target[1:] |= source[:-1]
    target[:-1] |= source[1:]
    return wider
