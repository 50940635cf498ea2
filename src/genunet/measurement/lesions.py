"""Lesions: the connected pieces of the whole tumor."""

from dataclasses import dataclass

import numpy as np

from genunet.imaging.labels import Region, Tissue
from genunet.imaging.pieces import connected_pieces
from genunet.imaging.volume import Volume, bounding_box


@dataclass(frozen=True)
class Lesion:
    volumes_ml: dict[str, float | None]  # by region
    center_mm: tuple[float, ...]  # in the scan's world, RAS+


def find_lesions(labels: Volume) -> list[Lesion]:
    """Largest first."""
    labels = labels.canonical()
    if (box := bounding_box(labels.voxels > 0)) is None:
        return []
    labels = labels.crop(box)
    pieces, count = connected_pieces(labels.voxels > 0)
    places = np.nonzero(pieces)
    members = pieces[places] - 1
    tissues = members * len(Tissue) + labels.voxels[places]
    counts = np.bincount(tissues, minlength=count * len(Tissue)).reshape(count, len(Tissue))
    sizes = counts.sum(1)
    centers = np.transpose([np.bincount(members, index) / sizes for index in places])
    return [
        Lesion(
            _volumes_ml(counts[piece].tolist(), labels.grid.voxel_mm3),
            tuple(labels.grid.to_world(centers[piece]).round(1).tolist()),
        )
        for piece in np.argsort(-sizes, kind="stable")
    ]


def total_volumes_ml(labels: Volume) -> dict[str, float | None]:
    counts = np.bincount(labels.voxels.T[labels.voxels.T > 0], minlength=len(Tissue))
    return _volumes_ml(counts.tolist(), labels.grid.voxel_mm3)


def _volumes_ml(counts: list[int], voxel_mm3: float) -> dict[str, float | None]:
    return {
        region.value: round(sum(counts[t] for t in region.tissues) * voxel_mm3 / 1000, 3)
        for region in Region
    }
