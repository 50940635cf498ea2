"""Labels as DICOM objects on their source series."""

from collections.abc import Collection
from io import BytesIO

from pydicom import Dataset, dcmwrite

from genunet.errors import InputError
from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume
from genunet.results.dicom_rtstruct import structure_set
from genunet.results.dicom_seg import segmentation
from genunet.results.dicom_series import lay_on_series
from genunet.results.dicom_structures import parts, unions
from genunet.results.dicom_values import patient_and_study

SEG, RTSTRUCT = "seg.dcm", "rtstruct.dcm"


def dicom_files(
    labels: Volume, source: list[Dataset], regions: Collection[Region], model_sha256: str
) -> dict[str, bytes]:
    """The files by name. They carry the patient's name and birth date.

    `labels` lie on the grid of the series, whose headers `source` holds in any order.
    `regions` are those that are assessable.
    """
    if not regions:
        raise InputError("cannot export DICOM: no region is assessable")
    series = lay_on_series(labels, source)
    structures = parts(series.labels, regions)
    objects = {
        SEG: segmentation(series, structures, model_sha256),
        RTSTRUCT: structure_set(series, unions(regions) + structures, model_sha256),
    }
    identity = patient_and_study(source[0])
    return {name: _encode(dataset, identity) for name, dataset in objects.items()}


def _encode(dataset: Dataset, identity: Dataset) -> bytes:
    dataset.update(identity)
    buffer = BytesIO()
    dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()
