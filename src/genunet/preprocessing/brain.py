"""Finding the brain in one or more sequences of a head, and saying how far to trust the mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from genunet.imaging.pieces import connected_pieces
from genunet.imaging.resampling import resample
from genunet.imaging.threads import side_by_side
from genunet.imaging.volume import Grid, Mask, Volume, Voxels, bounding_box
from genunet.preprocessing.brain_input import network_input
from genunet.preprocessing.brain_trust import FLAG_BELOW, STOP_BELOW, anatomy_sign, mask_signs
from genunet.runtime.brain_model import BrainModel, bundled

__all__ = ["FLAG_BELOW", "STOP_BELOW", "BrainMask", "extract_brain", "extract_with"]

BLANK_VOTE = 0.01  # where a sequence shows nothing, any other sequence overrules it
MARGIN = 3


@dataclass(frozen=True, eq=False)
class BrainMask:
    probability: Volume  # float32 on 2 mm voxels; above 0.5 it is one piece without holes
    score: float  # flag the exam below FLAG_BELOW, and stop it below STOP_BELOW
    doubt: str  # the weakest sign, in words for the user when the score is low


@dataclass(frozen=True, eq=False)
class _Opinion:
    """One pass of the network over one sequence."""

    probability: Volume
    shown: Volume  # 1 where the sequence has signal


def extract_brain(volumes: Sequence[Volume], bf16: bool = True) -> BrainMask:
    """The volumes are sequences of one head, aligned in world space, on any grids."""
    return extract_with(bundled(bf16), volumes)


def extract_with(model: BrainModel, volumes: Sequence[Volume]) -> BrainMask:
    opinions, signs = [], []
    for volume in volumes:
        if (image := network_input(volume)) is None:
            return _no_brain(volume, "a sequence is blank")
        opinions.append(_opinion(model, image, mirrored=False))
        signs.append(anatomy_sign(image.voxels, opinions[-1].probability.voxels > 0.5))
        if len(volumes) == 1:  # with no other sequence to check it against
            opinions.append(_opinion(model, image, mirrored=True))
    if (grid := _grid_around([opinion.probability for opinion in opinions])) is None:
        return _no_brain(volumes[0], "a sequence shows no brain, or not the same one")
    votes = _stacked([opinion.probability for opinion in opinions], grid)
    shown = _stacked([opinion.shown for opinion in opinions], grid)
    weights = shown + BLANK_VOTE * (votes + BLANK_VOTE)
    mean = np.asfortranarray((votes * weights).sum(0) / weights.sum(0))
    if not (mean > 0.5).any():
        return _no_brain(volumes[0], "the sequences do not show the same brain")
    brain = _one_solid_piece(mean > 0.5)
    score, doubt = min(*signs, *mask_signs(Volume(brain, grid.affine), mean, votes, shown))
    return BrainMask(Volume(_confined(mean, brain), grid.affine), score, doubt)


def _opinion(model: BrainModel, image: Volume, mirrored: bool) -> _Opinion:
    way = -1 if mirrored else 1
    probability = model.predict(image.voxels[::way])[::way]
    # The outermost voxels of a field of view are dimmed by interpolation.
    shown = ndimage.minimum_filter(image.voxels > 0, 3, mode="constant")
    return _Opinion(Volume(probability, image.affine), Volume(shown, image.affine))


def _stacked(volumes: list[Volume], grid: Grid) -> Voxels:
    return np.stack([*side_by_side(lambda v: resample(v, grid).voxels, volumes).values()])


def _no_brain(volume: Volume, doubt: str) -> BrainMask:
    return BrainMask(Volume(np.zeros((2, 2, 2), np.float32), volume.affine), 0.0, doubt)


def _grid_around(probabilities: list[Volume]) -> Grid | None:
    """The first one's grid, cut or grown to hold every brain; None if one is missing or far off."""
    boxes = [bounding_box(probability.voxels > 0.5) for probability in probabilities]
    brains = [p.grid.crop(box) for p, box in zip(probabilities, boxes, strict=True) if box]
    if len(brains) < len(probabilities):
        return None
    corners = np.stack([brain.corners for brain in brains])
    if (corners.min(1) > corners.max(1)[0]).any() or (corners.max(1) < corners.min(1)[0]).any():
        return None
    return brains[0].crop(brains[0].box_around(*brains, margin=MARGIN))


def _one_solid_piece(mask: Mask) -> Mask:
    pieces, _ = connected_pieces(mask)
    largest = pieces == 1 + np.bincount(pieces[mask])[1:].argmax()
    gaps, _ = ndimage.label(~largest)
    return gaps != gaps[0, 0, 0]  # the grid's margin makes its corner part of the outside


def _confined(probability: Voxels, brain: Mask) -> Voxels:
    """Keep the probabilities along the outline, which place it more finely than a voxel."""
    outline = ndimage.maximum_filter(brain, 3) & ~ndimage.minimum_filter(brain, 3)
    kept = outline & ((probability > 0.5) == brain)
    return np.asfortranarray(np.where(kept, probability, brain), np.float32)
