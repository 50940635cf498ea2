"""DICOM SEG: one binary segment for each part of the tumor."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.uid import MRImageStorage

from genunet import __version__
from genunet.results.dicom_origin import MAKER, Origin
from genunet.results.dicom_series import Series
from genunet.results.dicom_structures import BRAIN, Structure
from genunet.results.dicom_values import decimals, nobody

SERIES_NUMBER = 9001
_ABNORMAL = ("49755003", "SCT", "Morphologically Abnormal Structure")
_ARTIFICIAL_INTELLIGENCE = ("123110", "DCM", "Artificial Intelligence")


def seg_uids(origin: Origin) -> tuple[str, str]:
    """Of its series and of its instance."""
    return origin.uid("seg series"), origin.uid("seg")


def segmentation(series: Series, structures: list[Structure], origin: Origin) -> Dataset:
    """With no patient in it yet."""
    numbers, box = np.zeros(series.labels.shape, np.uint8), series.tumor_box
    for number, structure in enumerate(structures, 1):
        numbers[box][structure.mask(series.labels[box])] = number
    # Only slices that show tumor get frames; an object needs one, though, even if it is empty.
    shown = np.flatnonzero(numbers.any((1, 2))).tolist() or [len(numbers) // 2]
    algorithm = hd.AlgorithmIdentificationSequence(
        MAKER,
        hd.sr.CodedConcept(*_ARTIFICIAL_INTELLIGENCE),
        __version__,
        parameters={"model_sha256": origin.model_sha256},
    )
    series_uid, instance_uid = seg_uids(origin)
    seg = hd.seg.Segmentation(
        source_images=_stand_ins(series, shown),
        pixel_array=numbers[shown],
        segmentation_type="BINARY",
        segment_descriptions=[
            _describe(n, s, algorithm, origin) for n, s in enumerate(structures, 1)
        ],
        series_instance_uid=series_uid,
        series_number=SERIES_NUMBER,
        sop_instance_uid=instance_uid,
        instance_number=1,
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=__version__,
        device_serial_number=origin.model_sha256,
        content_label="TUMOR",
        content_description=origin.notice,
        series_description=origin.series_description(),
    )
    seg.ContentQualification = "RESEARCH"
    seg.ContentCreatorName = origin.creator
    for dimension in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        dimension.DimensionOrganizationUID = origin.uid("seg dimensions")
    _refer_to_source(seg, series)
    return seg


def _describe(
    number: int, structure: Structure, algorithm: hd.AlgorithmIdentificationSequence, origin: Origin
) -> hd.seg.SegmentDescription:
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=structure.name,
        segmented_property_category=hd.sr.CodedConcept(*_ABNORMAL),
        segmented_property_type=hd.sr.CodedConcept(*structure.code),
        algorithm_type=origin.algorithm_type,
        algorithm_identification=algorithm,
        anatomic_regions=[hd.sr.CodedConcept(*BRAIN)],
        display_color=hd.color.CIELabColor.from_rgb(*structure.color),
    )
    description.SegmentDescription = origin.notice
    return description


def _stand_ins(series: Series, shown: list[int]) -> list[Dataset]:
    """Valid single-frame headers for the slices, whatever the source is like.

    Each one's instance UID ends in its slice's index, for `_refer_to_source`.
    """
    first, last = series.slices[0], series.slices[-1]
    cosines = first.cosines
    if not np.allclose(cosines @ cosines.T, np.eye(2), rtol=0, atol=2e-5):
        left, _, right = np.linalg.svd(cosines, full_matrices=False)
        cosines = left @ right
    common = nobody()
    common.SOPClassUID, common.Modality = MRImageStorage, "MR"
    common.StudyInstanceUID, common.SeriesInstanceUID = series.study, series.series
    common.FrameOfReferenceUID = series.frame_of_reference
    common.LossyImageCompression = "01" if series.lossy else "00"
    common.Rows, common.Columns = series.labels.shape[1:]
    common.ImageOrientationPatient = decimals(cosines.ravel())
    common.PixelSpacing = decimals(first.spacing)
    # A label fills the space up to the next slice, whatever the source's thickness.
    depth = (last.position - first.position) @ np.cross(*cosines)
    spacing = depth / (len(series.slices) - 1) if depth else first.spacing.min()
    common.SliceThickness = common.SpacingBetweenSlices = decimals(np.round([spacing], 6))[0]
    images = [Dataset(dict(common)) for _ in shown]
    for image, index in zip(images, shown, strict=True):
        image.SOPInstanceUID = f"2.25.{index}"
        image.ImagePositionPatient = decimals(series.slices[index].position)
    return images


def _refer_to_source(seg: Dataset, series: Series) -> None:
    for frame in seg.PerFrameFunctionalGroupsSequence:
        derivation = frame.DerivationImageSequence[0]
        (stand_in,) = derivation.SourceImageSequence
        index = int(stand_in.ReferencedSOPInstanceUID.rpartition(".")[2])
        reference = Dataset(dict(stand_in))  # segments on one slice share the stand-in
        reference.update(series.slices[index].reference())
        derivation.SourceImageSequence = [reference]
    seg.SourceImageSequence = series.instance_references()
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = series.instance_references()
