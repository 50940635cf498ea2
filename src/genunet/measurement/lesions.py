"""Lesions: the connected pieces of the tumor, each with its volumes, place and diameters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genunet.imaging.labels import Region, Tissue
from genunet.imaging.pieces import connected_pieces
from genunet.imaging.volume import Grid, Mask, Volume, bounding_box
from genunet.measurement.brain_axes import MIDLINE_MM, BrainAxes, Position, Side, find_brain_axes
from genunet.measurement.diameters import Diameters, Point, axial_diameters, world_point

WITH_DIAMETERS = (Region.WHOLE_TUMOR, Region.ENHANCING)


@dataclass(frozen=True)
class Lesion:
    volumes_ml: dict[str, float | None]  # by region; None where it is not assessable
    center_mm: Point
    side: Side | None  # None where the midline is not certain
    position: Position | None  # None then too, and where much of the brain is missing
    diameters: dict[str, Diameters | None]  # by region; None where not assessable or absent


def find_lesions(
    labels: Volume, prepared_brain: Volume, regions: Collection[Region] = tuple(Region)
) -> list[Lesion]:
    """Largest first. The brain mask may lie on any grid in the labels' world."""
    labels = labels.canonical()
    if (box := bounding_box(labels.voxels > 0)) is None:
        return []
    axes = find_brain_axes(prepared_brain, labels.grid)
    labels = labels.crop(box)
    labels = Volume(np.asfortranarray(labels.voxels), labels.affine)
    grid, tumor = labels.grid, labels.voxels > 0
    pieces, count = numbered_lesions(tumor)
    places = np.nonzero(tumor.T)[::-1]
    members = pieces.T[tumor.T] - 1
    tissues = _tally(members, labels.voxels.T[tumor.T], count, len(Tissue))
    sizes = tissues.sum(1)
    centers = np.transpose([np.bincount(members, index) / sizes for index in places])
    zones = _tally(members, _zones(axes, grid, places), count, 3).tolist() if axes else []
    diameters = {r: _diameters(labels, r, pieces) if r in regions else {} for r in WITH_DIAMETERS}
    voxel_mm3, lesions = _voxel_mm3(grid), []
    for piece in range(count):
        center = world_point(grid, centers[piece], 1)
        lesions.append(
            Lesion(
                _volumes_ml(tissues[piece].tolist(), voxel_mm3, regions),
                center,
                axes.side(np.array(center), zones[piece]) if axes else None,
                axes.position(np.array(center)) if axes else None,
                {region.value: found.get(piece + 1) for region, found in diameters.items()},
            )
        )
    return lesions


def numbered_lesions(tumor: Mask) -> tuple[NDArray[np.int32], int]:
    """Each voxel's lesion, from 1 for the largest, and their count. The mask must be canonical."""
    tumor = np.asfortranarray(tumor)
    pieces, count = connected_pieces(tumor)
    members = pieces.T[tumor.T] - 1
    ranks = np.argsort(np.argsort(-np.bincount(members), kind="stable"))
    pieces.T[tumor.T] = ranks[members] + 1
    return pieces, count


def side_in_words(side: str | None) -> str:
    return "both sides" if side == Side.BOTH else side or "side uncertain"


def place_in_words(lesion: Mapping[str, Any]) -> str:
    """Such as "right, anterior, superior", of a lesion as in summary.json."""
    position = lesion["position"] and lesion["position"]["words"]
    return ", ".join(filter(None, [side_in_words(lesion["side"]), position]))


def total_volumes_ml(
    labels: Volume, regions: Collection[Region] = tuple(Region)
) -> dict[str, float | None]:
    counts = np.bincount(labels.voxels.T[labels.voxels.T > 0], minlength=len(Tissue))
    return _volumes_ml(counts.tolist(), _voxel_mm3(labels.grid), regions)


def _volumes_ml(
    counts: list[int], voxel_mm3: float, regions: Collection[Region]
) -> dict[str, float | None]:
    return {
        region.value: round(sum(counts[t] for t in region.tissues) * voxel_mm3 / 1000, 3)
        if region in regions
        else None
        for region in Region
    }


def _voxel_mm3(grid: Grid) -> float:
    return float(f"{grid.voxel_mm3:.6g}")  # the digits beyond depend on the axis order


def _tally(
    members: NDArray[np.int32], kinds: NDArray[np.integer], pieces: int, kind_count: int
) -> NDArray[np.int_]:
    """How many voxels of each kind each piece has."""
    counts = np.bincount(members * kind_count + kinds, minlength=pieces * kind_count)
    return counts.reshape(pieces, kind_count)


def _zones(axes: BrainAxes, grid: Grid, places: tuple[NDArray[np.int_], ...]) -> NDArray[np.uint8]:
    """For each voxel: 0 left of the midline, 1 at it, 2 right of it."""
    steps = axes.directions[0] @ grid.affine[:3, :3]
    right_mm = axes.coordinates(grid.affine[:3, 3])[0] + sum(map(np.multiply, steps, places))
    return (right_mm >= -MIDLINE_MM).astype(np.uint8) + (right_mm > MIDLINE_MM)


def _diameters(labels: Volume, region: Region, pieces: NDArray[np.int32]) -> dict[int, Diameters]:
    mask = Volume(region.mask(labels.voxels), labels.affine)
    if (box := bounding_box(mask.voxels)) is None:
        return {}
    return axial_diameters(mask.crop(box), pieces[box])
