"""The measurement groups of a DICOM SR: for each segment, each region and each lesion."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from highdicom import sr
from pydicom.uid import SegmentationStorage

from genunet.imaging.labels import Region
from genunet.imaging.volume import Volume
from genunet.measurement.lesions import total_volumes_ml
from genunet.results.dicom_origin import Origin
from genunet.results.dicom_seg import seg_uids
from genunet.results.dicom_series import Series
from genunet.results.dicom_structures import BRAIN, OF_REGION, Structure

MOST_LESIONS = 100  # the largest; an uploaded mask may hold thousands of specks
_VOLUME, _ML = ("118565006", "SCT", "Volume"), ("ml", "UCUM", "milliliter")
_MM = ("mm", "UCUM", "millimeter")
_AXES = {
    "longest_mm": ("103339001", "SCT", "Long axis"),
    "perpendicular_mm": ("103340004", "SCT", "Short axis"),
}
_SIDES = {  # DICOM's laterality has no word for the midline
    "left": ("7771000", "SCT", "Left"),
    "right": ("24028007", "SCT", "Right"),
    "both": ("51440002", "SCT", "Bilateral"),
}


def measurement_groups(
    labels: Volume,
    series: Series,
    segments: list[Structure],
    regions: Collection[Region],
    lesions: Sequence[Mapping[str, Any]],
    origin: Origin,
) -> list[Any]:
    """What is not assessable has no group, so that no reader can take it for zero."""
    groups: list[Any] = []
    for number, segment in enumerate(segments, 1):
        volume_ml = round(int(segment.mask(series.labels).sum()) * labels.grid.voxel_mm3 / 1000, 3)
        source = sr.SourceSeriesForSegmentation(series.series)
        groups.append(
            sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                referenced_segment=sr.ReferencedSegment(
                    SegmentationStorage, seg_uids(origin)[1], number, source_series=source
                ),
                **_finding(segment.name, segment, origin, {"volume_ml": volume_ml}),
            )
        )
    totals = total_volumes_ml(labels, regions)
    for name, structure, values in _unions_and_lesions(totals, lesions, segments):
        group = sr.MeasurementsAndQualitativeEvaluations(
            source_images=[_segments_of(structure, segments, origin)],
            **_finding(name, structure, origin, values),
        )
        groups.append(group)
    return groups


def _unions_and_lesions(
    totals: Mapping[str, float | None],
    lesions: Sequence[Mapping[str, Any]],
    segments: list[Structure],
) -> Iterator[tuple[str, Structure, dict[str, Any]]]:
    for region, structure in OF_REGION.items():
        if totals[region] is not None and structure not in segments:
            yield structure.name, structure, {"volume_ml": totals[region]}
    for number, lesion in enumerate(lesions[:MOST_LESIONS], 1):
        for region, structure in OF_REGION.items():
            if (volume_ml := lesion["volumes_ml"][region]) is not None:
                values = {"volume_ml": volume_ml, "side": lesion["side"]}
                values |= lesion["diameters"].get(region) or {}
                yield f"Lesion {number}, {structure.name.lower()}", structure, values


def _segments_of(
    structure: Structure, segments: list[Structure], origin: Origin
) -> sr.SourceImageForMeasurementGroup:
    reference = sr.SourceImageForMeasurementGroup(SegmentationStorage, seg_uids(origin)[1])
    reference.ReferencedSOPSequence[0].ReferencedSegmentNumber = [
        number for number, s in enumerate(segments, 1) if set(s.tissues) <= set(structure.tissues)
    ]
    return reference


def _finding(
    name: str, structure: Structure, origin: Origin, values: Mapping[str, Any]
) -> dict[str, Any]:
    numbers = [(_VOLUME, values["volume_ml"], _ML)]
    numbers += [(code, values[key], _MM) for key, code in _AXES.items() if key in values]
    side = _SIDES.get(values.get("side", ""))
    laterality = sr.CodedConcept(*side) if side else None
    return {
        "tracking_identifier": sr.TrackingIdentifier(origin.uid(name), name),
        "finding_type": sr.CodedConcept(*structure.code),
        "finding_sites": [sr.FindingSite(sr.CodedConcept(*BRAIN), laterality)],
        "measurements": [
            sr.Measurement(sr.CodedConcept(*code), value, sr.CodedConcept(*unit))
            for code, value, unit in numbers
        ],
    }
