"""Labels as DICOM objects on their source series."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from io import BytesIO
from typing import Any

from pydicom import Dataset, dcmwrite

from genunet.errors import InputError
from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume
from genunet.results.dicom_origin import Origin
from genunet.results.dicom_rtstruct import structure_set
from genunet.results.dicom_seg import segmentation
from genunet.results.dicom_series import lay_on_series
from genunet.results.dicom_sr import Retracted, SignedText, measurement_report
from genunet.results.dicom_sr_groups import measurement_groups
from genunet.results.dicom_structures import parts, unions
from genunet.results.dicom_values import UTF_8, patient_and_study

SEG, RTSTRUCT = "seg.dcm", "rtstruct.dcm"


class DicomExport:
    """One outline's objects. They carry the patient's name and birth date.

    `labels` lie on the grid of the series, whose headers `source` holds in any order.
    `regions` are those that are assessable.
    """

    def __init__(
        self, labels: Volume, source: list[Dataset], regions: Collection[Region], origin: Origin
    ) -> None:
        if not regions:
            raise InputError("cannot export DICOM: no region is assessable")
        self._labels, self._regions, self._origin = labels, regions, origin
        self._series = lay_on_series(labels, source)
        self._parts = parts(self._series.labels, regions)
        self._identity = patient_and_study(source[0])

    def seg(self) -> bytes:
        return self._encode(segmentation(self._series, self._parts, self._origin))

    def rtstruct(self) -> bytes:
        structures = unions(self._regions) + self._parts
        return self._encode(structure_set(self._series, structures, self._origin))

    def sr(
        self,
        lesions: Sequence[Mapping[str, Any]],
        signed: Sequence[SignedText] = (),
        retracted: Retracted | None = None,
    ) -> bytes:
        """`lesions` are as in summary.json; `signed` is a report and then its addenda."""
        groups = measurement_groups(
            self._labels, self._series, self._parts, self._regions, lesions, self._origin
        )
        report = measurement_report(
            self._series, groups, self._regions, self._origin, signed, retracted
        )
        last = retracted or (signed[-1] if signed else None)
        return self._encode(report, last.time if last else None)

    def _encode(self, dataset: Dataset, made: datetime | None = None) -> bytes:
        dataset.update(self._identity)
        if not self._origin.creator.isascii():
            dataset.SpecificCharacterSet = UTF_8
        _set_times(dataset, (made or self._origin.made).astimezone())
        buffer = BytesIO()
        dcmwrite(buffer, dataset, enforce_file_format=True)
        return buffer.getvalue()


def _set_times(dataset: Dataset, made: datetime) -> None:
    """In place of the time of export, so that each export gives the same bytes."""
    for prefix in ("InstanceCreation", "Content", "Series", "StructureSet"):
        if f"{prefix}Date" in dataset:
            setattr(dataset, f"{prefix}Date", f"{made:%Y%m%d}")
            setattr(dataset, f"{prefix}Time", f"{made:%H%M%S}")
    for equipment in dataset.get("ContributingEquipmentSequence", []):
        equipment.ContributionDateTime = f"{made:%Y%m%d%H%M%S}"


def dicom_files(
    labels: Volume,
    source: list[Dataset],
    regions: Collection[Region],
    model_sha256: str,
    warn: Callable[[str], None] = warnings.warn,
) -> dict[str, bytes]:
    """The SEG and RTSTRUCT of a model's own outline, by file name.

    An outline that is refused as contours still gets its SEG, and `warn` is told why.
    """
    export = DicomExport(labels, source, regions, Origin(model_sha256))
    files = {SEG: export.seg()}
    try:
        files[RTSTRUCT] = export.rtstruct()
    except InputError as error:
        warn(str(error))
    return files
