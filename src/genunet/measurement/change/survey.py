"""All that a comparison needs of one visit's outline, measured on that visit's own grid."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from genunet.imaging.exam import Sequence
from genunet.imaging.labels import Region, Tissue
from genunet.imaging.pieces import connected_pieces
from genunet.imaging.volume import Grid, Mask, Volume, bounding_box
from genunet.measurement.brain_axes import MIDLINE_MM, BrainAxes, Side, find_brain_axes
from genunet.measurement.diameters import Point, axial_diameters, world_point
from genunet.measurement.lesions import numbered_lesions, total_volumes_ml
from genunet.segmentation.support import NEEDS_ONE_OF

MEASURABLE_MM = 10.0
NECROSIS_MM = 5.0  # core this near to enhancement joins the pieces of a broken ring
CELL_MM = 2.0
_WITHIN_A_SLICE = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)[..., None]


class Disease(StrEnum):
    ENHANCING = "enhancing"
    NON_ENHANCING = "non-enhancing"

    @property
    def region(self) -> Region:
        return Region.ENHANCING if self is Disease.ENHANCING else Region.WHOLE_TUMOR

    @property
    def sequences(self) -> tuple[Sequence, ...]:
        """Those that show it, the best first."""
        return NEEDS_ONE_OF[self.region]

    def sequence_among(self, sequences: Collection[Sequence]) -> Sequence:
        """The best to show it, or else any."""
        return next(s for s in (*self.sequences, *sequences) if s in sequences)


@dataclass(frozen=True, eq=False)
class Focus:
    """One connected piece of disease at one visit."""

    volume_ml: float
    longest_mm: float
    perpendicular_mm: float
    measurable: bool
    center_mm: Point
    side: str | None  # of its center
    cells: NDArray[np.int_] = field(repr=False)  # (n, 3): where it lies, in steps of CELL_MM
    lesion: int  # the number, among the lesions of its own exam, of the one that holds it


@dataclass(frozen=True, eq=False)
class Burden:
    """One kind of disease at one visit."""

    sequence: Sequence  # which it is seen on
    slice_mm: float
    seen: Grid  # the box in which that scan shows anything
    foci: list[Focus]  # the measurable first, then by their product of diameters


@dataclass(frozen=True, eq=False)
class Survey:
    volumes_ml: dict[str, float | None]
    burdens: dict[Disease, Burden]  # those that are assessable


def survey_outline(
    labels: Volume,
    regions: Collection[Region],
    aligned: Mapping[Sequence, Volume],
    scanned: Mapping[Sequence, Grid],
    brain: Volume,
) -> Survey:
    """`aligned` scans and the brain lie in the labels' world; `scanned` are their first grids."""
    labels = labels.canonical()
    axes = find_brain_axes(brain, labels.grid)
    burdens = {}
    for disease in (disease for disease in Disease if disease.region in regions):
        sequence = disease.sequence_among(aligned)
        slice_mm = float(max(*scanned[sequence].spacing, *labels.grid.spacing))
        scan = aligned[sequence]
        seen = scan.grid.crop(box) if (box := bounding_box(scan.voxels != 0)) else scan.grid
        foci = find_foci(labels, disease, least_measurable_mm(slice_mm), axes)
        burdens[disease] = Burden(sequence, slice_mm, seen, foci)
    return Survey(total_volumes_ml(labels, regions), burdens)


def least_measurable_mm(slice_mm: float) -> float:
    """To a tenth of a millimetre, as diameters are."""
    return max(MEASURABLE_MM, round(2 * slice_mm, 1))


def find_foci(
    labels: Volume, disease: Disease, least_mm: float, axes: BrainAxes | None
) -> list[Focus]:
    """The labels must be canonical."""
    if (box := bounding_box(labels.voxels > 0)) is None:
        return []
    voxel_ml = float(
        f"{labels.grid.voxel_mm3 / 1000:.6g}"
    )  # the digits beyond are a header's noise
    labels = labels.crop(box)
    grid, diseased = labels.grid, disease.region.mask(labels.voxels)
    if not diseased.any():
        return []
    pieces, _ = connected_pieces(diseased | _necrosis_near(diseased, labels))
    lesions, _ = numbered_lesions(labels.voxels > 0)
    boxes, foci = scipy.ndimage.find_objects(pieces), []
    for number, lines in axial_diameters(Volume(diseased, grid.affine), pieces).items():
        around = boxes[number - 1]
        piece, place = pieces[around] == number, grid.crop(around)
        voxels = np.argwhere(piece & diseased[around])
        center = world_point(place, voxels.mean(0), 1)
        lengths = lines.longest_mm, lines.perpendicular_mm
        # Rounded only to shed the binary error, so that ratios of volumes stay exact.
        volume_ml = round(len(voxels) * voxel_ml, 12)
        side, cells = _side(center, axes), _cells(piece, place)
        measurable, lesion = min(lengths) >= least_mm, int(lesions[around][tuple(voxels[0])])
        foci.append(Focus(volume_ml, *lengths, measurable, center, side, cells, lesion))
    return sorted(
        foci, key=lambda f: (not f.measurable, -f.longest_mm * f.perpendicular_mm, -f.volume_ml)
    )


def _necrosis_near(diseased: Mask, labels: Volume) -> Mask:
    widths = 2 * np.rint(NECROSIS_MM / labels.grid.spacing).astype(int) + 1
    return scipy.ndimage.maximum_filter(diseased, widths) & (labels.voxels == Tissue.CORE)


def _side(center: Point, axes: BrainAxes | None) -> str | None:
    if (position := axes.position(np.array(center)) if axes else None) is None:
        return None
    if abs(position.right_mm) <= MIDLINE_MM:
        return Side.MIDLINE.value
    return (Side.RIGHT if position.right_mm > 0 else Side.LEFT).value


def _cells(piece: Mask, grid: Grid) -> NDArray[np.int_]:
    """With the inside of a ring, which is where the ring will lie once it has shrunk."""
    filled = scipy.ndimage.binary_fill_holes(piece, _WITHIN_A_SLICE)
    cells = np.rint(grid.to_world(np.argwhere(filled)) / CELL_MM).astype(int)
    corner = cells.min(0)
    taken = np.zeros(cells.max(0) - corner + 1, bool)
    taken[tuple((cells - corner).T)] = True
    return np.argwhere(taken) + corner
