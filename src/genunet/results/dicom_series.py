"""The series that an export refers to, and the labels laid onto its slices."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import EnhancedMRImageStorage, MRImageStorage

from genunet.errors import InputError
from genunet.imaging.labels import Labels
from genunet.imaging.volume import Volume
from genunet.results.dicom_values import numbers_of, text_of, uid_of, value_of

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
ON_GRID_VOXELS = 0.4  # how far a pixel may lie from its voxel; scanners round their positions


@dataclass(frozen=True, eq=False)
class Slice:
    sop_class: str
    sop_instance: str
    frame: int | None  # from 1, in a multi-frame object
    position: NDArray[np.float64]  # of the first pixel, LPS
    cosines: NDArray[np.float64]  # (2, 3): along a row, then down a column
    spacing: NDArray[np.float64]  # between rows, then between columns

    @property
    def steps(self) -> NDArray[np.float64]:
        """To the next row, and to the next column."""
        return self.cosines[::-1] * self.spacing[:, None]

    def reference(self, with_frame: bool = True) -> Dataset:
        item = Dataset()
        item.ReferencedSOPClassUID = self.sop_class
        item.ReferencedSOPInstanceUID = self.sop_instance
        if with_frame and self.frame:
            item.ReferencedFrameNumber = self.frame
        return item


@dataclass(frozen=True, eq=False)
class Series:
    study: str
    series: str
    frame_of_reference: str
    lossy: bool
    slices: list[Slice]  # in order of position
    labels: Labels  # (slice, row, column)

    def instance_references(self) -> list[Dataset]:
        instances = {piece.sop_instance: piece for piece in self.slices}
        return [piece.reference(with_frame=False) for piece in instances.values()]


def lay_on_series(labels: Volume, source: list[Dataset]) -> Series:
    if not source:
        raise InputError("cannot export DICOM: the source series has no files")
    if len({text_of(dataset, "SeriesInstanceUID") for dataset in source}) > 1:
        raise InputError("cannot export DICOM: the source files belong to several series")
    slices = sorted(
        (piece for dataset in source for piece in _slices(dataset)),
        key=lambda piece: (piece.sop_instance, piece.frame),
    )
    first = source[0]
    size = (value_of(first, "Rows"), value_of(first, "Columns"))
    slices, planes = _match(labels, slices, size)
    seed = sha256(" ".join(piece.sop_instance for piece in slices).encode()).hexdigest()
    return Series(
        study=uid_of(first, "StudyInstanceUID", seed),
        series=uid_of(first, "SeriesInstanceUID", seed),
        frame_of_reference=uid_of(first, "FrameOfReferenceUID", seed),
        lossy=any(text_of(dataset, "LossyImageCompression") == "01" for dataset in source),
        slices=slices,
        labels=planes,
    )


def _slices(dataset: Dataset) -> Iterator[Slice]:
    frames = value_of(dataset, "PerFrameFunctionalGroupsSequence")
    shared = value_of(dataset, "SharedFunctionalGroupsSequence") or []
    sop_class = text_of(dataset, "SOPClassUID")
    if sop_class != uid_of(dataset, "SOPClassUID", ""):
        sop_class = EnhancedMRImageStorage if frames else MRImageStorage
    instance = ""
    for number, frame in enumerate(frames or [Dataset()], 1):
        groups = [frame, *shared]
        position = _geometry(dataset, groups, "PlanePositionSequence", "ImagePositionPatient", 3)
        cosines = _geometry(
            dataset, groups, "PlaneOrientationSequence", "ImageOrientationPatient", 6
        )
        spacing = _geometry(dataset, groups, "PixelMeasuresSequence", "PixelSpacing", 2)
        seed = f"{text_of(dataset, 'SeriesInstanceUID')} {position.tolist()}"
        instance = instance or uid_of(dataset, "SOPInstanceUID", seed)
        yield Slice(
            sop_class,
            instance,
            number if frames else None,
            position,
            cosines.reshape(2, 3),
            spacing,
        )


def _geometry(
    dataset: Dataset, groups: list[Dataset], sequence: str, keyword: str, count: int
) -> NDArray[np.float64]:
    items = [item for group in groups for item in value_of(group, sequence) or []]
    for item in (*items, dataset):
        if (numbers := numbers_of(item, keyword, count)) is not None:
            return numbers
    raise InputError(f"cannot export DICOM: a source image has no valid {keyword}")


def _match(
    labels: Volume, slices: list[Slice], size: tuple[int, int]
) -> tuple[list[Slice], Labels]:
    """Find each pixel's voxel by patient coordinates. Of slices in one place, the first is kept."""
    mismatch = InputError("cannot export DICOM: the labels are not on the source series' grid")
    steps = np.rint(np.linalg.solve(labels.affine[:3, :3], (slices[0].steps * LPS_TO_RAS).T)).T
    down, along = np.abs(steps).argmax(1)
    if down == along or (np.abs(steps).sum(1) != 1).any():
        raise mismatch
    turned = labels.voxels.transpose(3 - down - along, down, along)
    signs = steps.sum(1).astype(int)
    planes = turned[:, :: signs[0], :: signs[1]]
    if planes.shape[1:] != size:
        raise mismatch
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (np.array(size) - 1)
    expected = np.where(signs > 0, corners, np.array(size) - 1 - corners)
    by_plane: dict[int, Slice] = {}
    for piece in slices:
        found = labels.grid.to_indices((piece.position + corners @ piece.steps) * LPS_TO_RAS)
        plane = round(found[0, 3 - down - along])
        errors = found[:, [3 - down - along, down, along]] - np.c_[np.full(4, plane), expected]
        if np.abs(errors).max() > ON_GRID_VOXELS:
            raise mismatch
        by_plane.setdefault(plane, piece)
    if sorted(by_plane) != list(range(len(planes))):
        raise mismatch
    ordered = [by_plane[plane] for plane in range(len(planes))]
    # Along the slices' normal, so that the labels' axis order leaves no trace.
    if (ordered[-1].position - ordered[0].position) @ np.cross(*ordered[0].cosines) < 0:
        ordered, planes = ordered[::-1], planes[::-1]
    return ordered, np.ascontiguousarray(planes, np.uint8)
