"""Checking and storing a mask that the viewer sends."""

import math
from typing import IO

import numpy as np
from isal import igzip

from genunet.errors import InputError
from genunet.imaging.labels import Tissue, tissues_for
from genunet.imaging.pieces import connected_pieces
from genunet.imaging.volume import Grid, Volume, bounding_box
from genunet.results.preview import TISSUE_NAMES
from genunet.sources.volume_files import DAMAGE
from genunet.workstation.models import MaskVersion, Study, User
from genunet.workstation.store import masks
from genunet.workstation.viewer.grids import shown_grid, turned_to

MOST_LESIONS = 2000  # each is measured and listed


def read_drawing(study: Study, file: IO[bytes]) -> Volume:
    """From gzipped bytes in the stored scheme, one for each voxel of the shown grid."""
    grid = shown_grid(study)
    values = _unpacked(file, grid)
    labels = masks.STORED_SCHEME.decode(values)
    if np.count_nonzero(labels) != np.count_nonzero(values):
        raise InputError("the mask holds values that are no tissue")
    return Volume(labels, grid.affine)


def _unpacked(file: IO[bytes], grid: Grid) -> np.ndarray:
    size = math.prod(grid.shape)
    try:
        content = igzip.open(file).read(size + 1)
    except DAMAGE:
        raise InputError("the mask was damaged on its way; save it again") from None
    if len(content) != size:
        raise InputError("the mask does not have this exam's number of voxels")
    return np.frombuffer(content, np.uint8).reshape(grid.shape, order="F")


def check_labels(study: Study, labels: Volume) -> None:
    if (box := bounding_box(labels.voxels > 0)) is None:
        return
    voxels = labels.voxels[box]
    for tissue in set(Tissue) - {Tissue.BACKGROUND, *tissues_for(study.regions)}:
        if (voxels == tissue).any():
            sequences = ", ".join(sequence.display for sequence in study.sequences)
            raise InputError(
                f"the mask holds the label '{TISSUE_NAMES[tissue]}', "
                f"which an exam of {sequences} cannot have"
            )
    if (count := connected_pieces(voxels > 0)[1]) > MOST_LESIONS:
        raise InputError(f"the mask has {count:,} separate lesions; the limit is {MOST_LESIONS:,}")


def store(study: Study, labels: Volume, author: User, based_on: int, note: str) -> MaskVersion:
    """Labels that equal the newest add no version, so a save can safely be sent twice."""
    check_labels(study, labels)
    newest = study.versions.latest("number")
    current = masks.read_labels(newest)
    voxels = turned_to(current.grid, labels).voxels
    if np.array_equal(voxels, current.voxels):
        return newest
    masks.check_newest(study, based_on)  # before the time that measuring takes
    return masks.add_version(study, Volume(voxels, current.affine), author, based_on, note)
