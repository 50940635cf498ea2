"""DICOM RTSTRUCT: contours of each structure on the source's slices."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage

from genunet import __version__
from genunet.errors import InputError
from genunet.imaging.volume import bounding_box
from genunet.results.dicom_contours import extent_of, keyhole_contours
from genunet.results.dicom_origin import MAKER, Origin
from genunet.results.dicom_series import Series, Slice
from genunet.results.dicom_structures import Structure
from genunet.results.dicom_values import item

SERIES_NUMBER = 9002
MOST_CONTOURS, MOST_EDGES = 40_000, 3_000_000  # of all structures together
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # what planning systems expect in a study reference


def structure_set(series: Series, structures: list[Structure], origin: Origin) -> Dataset:
    """With no patient or time in it yet."""
    _check_size(series, structures)
    numbered = list(enumerate(structures, 1))
    dataset = item(
        SOPClassUID=RTStructureSetStorage,
        SOPInstanceUID=origin.uid("rtstruct"),
        StudyInstanceUID=series.study,
        Modality="RTSTRUCT",
        SeriesInstanceUID=origin.uid("rtstruct series"),
        SeriesNumber=SERIES_NUMBER,
        SeriesDescription=origin.series_description(),
        InstanceNumber=1,
        OperatorsName=origin.creator,
        Manufacturer=MAKER,
        ManufacturerModelName=MAKER,
        SoftwareVersions=__version__,
        DeviceSerialNumber=origin.model_sha256,
        FrameOfReferenceUID=series.frame_of_reference,
        PositionReferenceIndicator=None,
        StructureSetLabel="RESEARCH ONLY",
        StructureSetName=origin.series_description(),
        StructureSetDescription=f"{origin.notice}. Model SHA-256: {origin.model_sha256}",
        StructureSetDate=None,
        StructureSetTime=None,
        ContentQualification="RESEARCH",
        ApprovalStatus="UNAPPROVED",
        ReferencedFrameOfReferenceSequence=[_frame_of_reference(series)],
        StructureSetROISequence=[_roi(*pair, series, origin) for pair in numbered],
        ROIContourSequence=[_roi_contours(*pair, series) for pair in numbered],
        RTROIObservationsSequence=[_observation(*pair) for pair in numbered],
    )
    dataset.file_meta = FileMetaDataset()
    # Explicit VR cannot hold a contour of more than 64 kB.
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    return dataset


def _check_size(series: Series, structures: list[Structure]) -> None:
    """A mask of noise would take minutes, and give a file that no planning system opens."""
    contours = edges = 0
    for structure in structures:
        more_contours, more_edges = extent_of(structure.mask(series.labels[series.tumor_box]))
        contours, edges = contours + more_contours, edges + more_edges
        if contours > MOST_CONTOURS or edges > MOST_EDGES:
            raise InputError(
                f"cannot export RTSTRUCT: the outline is too ragged, with over {MOST_CONTOURS:,} "
                f"contours or {MOST_EDGES:,} pixel edges; remove its specks, or use DICOM SEG"
            )


def _frame_of_reference(series: Series) -> Dataset:
    images = item(
        SeriesInstanceUID=series.series, ContourImageSequence=series.instance_references()
    )
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=series.study,
        RTReferencedSeriesSequence=[images],
    )
    return item(FrameOfReferenceUID=series.frame_of_reference, RTReferencedStudySequence=[study])


def _roi(number: int, structure: Structure, series: Series, origin: Origin) -> Dataset:
    return item(
        ROINumber=number,
        ReferencedFrameOfReferenceUID=series.frame_of_reference,
        ROIName=structure.name,
        ROIDescription=origin.notice,
        ROIGenerationAlgorithm=origin.algorithm_type,
        ROIGenerationDescription=f"{MAKER} {__version__}",
    )


def _observation(number: int, structure: Structure) -> Dataset:
    value, scheme, meaning = structure.code
    code = item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)
    return item(
        ObservationNumber=number,
        ReferencedROINumber=number,
        RTROIIdentificationCodeSequence=[code],
        RTROIInterpretedType=None,  # calling it a target volume is a clinician's decision
        ROIInterpreter=None,
    )


def _roi_contours(number: int, structure: Structure, series: Series) -> Dataset:
    roi = item(ReferencedROINumber=number, ROIDisplayColor=list(structure.color))
    mask = structure.mask(series.labels[series.tumor_box])
    if (box := bounding_box(mask)) is not None:
        corner = [a.start + b.start for a, b in zip(series.tumor_box, box, strict=True)]
        roi.ContourSequence = [
            _contour(polygon + corner[1:], piece)
            for piece, plane in zip(series.slices[corner[0] :], mask[box], strict=False)
            for polygon in keyhole_contours(plane)
        ]
    return roi


def _contour(polygon: NDArray[np.float64], piece: Slice) -> Dataset:
    contour = item(
        ContourImageSequence=[piece.reference()],
        ContourGeometricType="CLOSED_PLANAR",
        NumberOfContourPoints=len(polygon),
    )
    points = (piece.position + polygon @ piece.steps).round(5)
    text = "\\".join(f"{number:.9g}" for number in points.ravel().tolist())
    # As bytes, which implicit VR writes the same: pydicom is slow to make a number of each.
    contour.add_new("ContourData", "OB", (text + " " * (len(text) % 2)).encode())
    return contour
