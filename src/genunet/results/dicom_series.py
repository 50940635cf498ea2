"""The series that an export refers to, and the labels laid onto its slices."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import EnhancedMRImageStorage, MRImageStorage

from genunet.errors import InputError
from genunet.imaging.labels import Labels
from genunet.imaging.volume import Box, Grid, Volume, bounding_box
from genunet.results.dicom_values import numbers_of, text_of, uid_of, value_of
from genunet.sources.dicom.attributes import Frame

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
ON_GRID_VOXELS = 0.4
OFF_GRID = "cannot export DICOM: the labels are not on the source series' grid"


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

    @cached_property
    def tumor_box(self) -> Box:
        return bounding_box(self.labels > 0) or (slice(0, 1),) * 3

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
    labels = _stacked(labels, slices)
    if labels.grid.shape[1:] != (value_of(first, "Rows"), value_of(first, "Columns")):
        raise InputError(OFF_GRID)
    slices = _one_for_each_plane(labels.grid, slices)
    seed = sha256(" ".join(piece.sop_instance for piece in slices).encode()).hexdigest()
    return Series(
        study=uid_of(first, "StudyInstanceUID", seed),
        series=uid_of(first, "SeriesInstanceUID", seed),
        frame_of_reference=uid_of(first, "FrameOfReferenceUID", seed),
        lossy=any(text_of(dataset, "LossyImageCompression") == "01" for dataset in source),
        slices=slices,
        labels=np.ascontiguousarray(labels.voxels, np.uint8),
    )


def _slices(dataset: Dataset) -> Iterator[Slice]:
    frames = len(value_of(dataset, "PerFrameFunctionalGroupsSequence") or [])
    sop_class = text_of(dataset, "SOPClassUID")
    if sop_class != uid_of(dataset, "SOPClassUID", ""):
        sop_class = EnhancedMRImageStorage if frames else MRImageStorage
    instance = ""
    for index in range(frames or 1):
        frame = Frame(dataset, index)
        position = _geometry(frame, "ImagePositionPatient", 3)
        cosines = _geometry(frame, "ImageOrientationPatient", 6).reshape(2, 3)
        spacing = _geometry(frame, "PixelSpacing", 2)
        seed = f"{text_of(dataset, 'SeriesInstanceUID')} {position.tolist()}"
        instance = instance or uid_of(dataset, "SOPInstanceUID", seed)
        yield Slice(sop_class, instance, index + 1 if frames else None, position, cosines, spacing)


def _geometry(frame: Frame, keyword: str, count: int) -> NDArray[np.float64]:
    if (numbers := numbers_of(frame, keyword, count)) is None:
        raise InputError(f"cannot export DICOM: a source image has no valid {keyword}")
    return numbers


def _stacked(labels: Volume, slices: list[Slice]) -> Volume:
    """A view of the labels with the series' axes: along its normal, down a column, along a row."""
    # The median, since a multi-frame object may also hold a picture in another plane.
    steps = np.median([piece.steps for piece in slices], axis=0)
    directions = np.array([np.cross(steps[1], steps[0]), *steps]) * LPS_TO_RAS
    moves = np.rint(np.linalg.solve(labels.affine[:3, :3], directions[1:].T)).T
    turn = np.eye(4)
    turn[:3, :3] = np.transpose([np.cross(*moves), *moves])
    if np.abs(turn[:3, :3]).sum() != 3 or not turn[:3, 0].any():
        raise InputError(OFF_GRID)
    turn[:3, 0] *= np.sign(directions[0] @ labels.affine[:3, :3] @ turn[:3, 0])
    flipped = turn[:3, :3].sum(1) < 0
    turn[:3, 3] = flipped * (np.array(labels.grid.shape) - 1)
    voxels = np.flip(labels.voxels, tuple(np.flatnonzero(flipped)))
    return Volume(voxels.transpose(np.abs(turn[:3, :3]).argmax(0)), labels.affine @ turn)


def _one_for_each_plane(grid: Grid, slices: list[Slice]) -> list[Slice]:
    """Matched by the patient coordinates of their corners. Of several in one place, the first."""
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * (np.array(grid.shape[1:]) - 1)
    # Scanners round positions and cosines, so only some slices lie exactly on an even grid.
    limits = np.maximum(ON_GRID_VOXELS, (1 + grid.spacing[0] / 4) / grid.spacing * [0, 1, 1])
    by_plane: dict[int, Slice] = {}
    least_error = np.inf
    for piece in slices:
        found = grid.to_indices((piece.position + corners @ piece.steps) * LPS_TO_RAS)
        plane = round(found[:, 0].mean())
        errors = np.abs(found - np.c_[np.full(4, plane), corners])
        if (errors <= limits).all():
            by_plane.setdefault(plane, piece)
            least_error = min(least_error, errors.max())
    if least_error > ON_GRID_VOXELS or sorted(by_plane) != list(range(grid.shape[0])):
        raise InputError(OFF_GRID)
    return [by_plane[plane] for plane in range(grid.shape[0])]
