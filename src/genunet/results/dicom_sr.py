"""DICOM SR (TID 1500): an outline's measurements, and the text that was signed on them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from highdicom import sr
from pydicom import Dataset
from pydicom.uid import EnhancedSRStorage, SegmentationStorage

from genunet import __version__
from genunet.imaging.labels import Region
from genunet.results.dicom_origin import MAKER, Origin
from genunet.results.dicom_seg import seg_uids
from genunet.results.dicom_series import Series
from genunet.results.dicom_structures import OF_REGION
from genunet.results.dicom_values import UTF_8, item, nobody, person_name

SERIES_NUMBER = 9003
_MRI = ("25056-3", "LN", "MRI unspecified body region")
_EVALUATIONS = ("C0034375", "UMLS", "Qualitative Evaluations")
_DEVICE, _PERSON = ("121007", "DCM", "Device"), ("121006", "DCM", "Person")
_HEADINGS = {
    "clinical": ("55752-0", "LN", "Clinical Information"),
    "technique": ("121065", "DCM", "Procedure Description"),
    "comparison": ("18834-2", "LN", "Previous Findings"),
    "findings": ("121071", "DCM", "Finding"),
    "impression": ("121073", "DCM", "Impression"),
    "addendum": ("55107-7", "LN", "Addendum"),
    "comment": ("121106", "DCM", "Comment"),
}


@dataclass(frozen=True)
class SignedText:
    signer: str
    time: datetime
    outline: Origin  # the one that the signer saw
    sections: Mapping[str, str]  # by the keys of _HEADINGS


@dataclass(frozen=True)
class Retracted:
    time: datetime
    notice: str


def measurement_report(
    series: Series,
    groups: list[Any],
    regions: Collection[Region],
    origin: Origin,
    signed: Sequence[SignedText],
    retracted: Retracted | None = None,
) -> Dataset:
    """With no patient in it yet. It is verified and final only while something signed stands."""
    stands = bool(signed) and not retracted
    title = "RETRACTED" if retracted else "report" if signed else "measurements"
    texts = [
        *([("comment", retracted.notice)] if retracted else []),
        *_texts(regions, origin, signed),
    ]
    content = sr.MeasurementReport(_observers(origin), sr.CodedConcept(*_MRI), groups)
    content[0].ContentSequence.append(_evaluations(texts))
    series_uid, instance_uid = _uids(origin, signed, retracted)
    report = sr.EnhancedSR(
        evidence=_evidence(series, origin),
        content=content[0],
        series_instance_uid=series_uid,
        series_number=SERIES_NUMBER,
        sop_instance_uid=instance_uid,
        instance_number=len(signed) + 1 + bool(retracted),
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=__version__,
        is_complete=True,
        is_final=stands,
        series_description=origin.series_description(title),
        specific_character_set=UTF_8,
    )
    if stands:
        report.VerificationFlag = "VERIFIED"
        report.VerifyingObserverSequence = [_verifier(text) for text in signed]
    if earlier := signed if retracted else signed[:-1]:
        report.PredecessorDocumentsSequence = [_predecessor(series, earlier)]
    return report


def _uids(
    origin: Origin, signed: Sequence[SignedText], retracted: Retracted | None = None
) -> tuple[str, str]:
    texts = [(text.signer, text.time.timestamp(), sorted(text.sections.items())) for text in signed]
    return origin.uid("sr series"), origin.uid(f"sr {texts}{retracted.notice if retracted else ''}")


def _observers(origin: Origin) -> sr.ObservationContext:
    program = sr.DeviceObserverIdentifyingAttributes(Origin("", key=MAKER).uid("device"), MAKER)
    person = None
    if origin.correctors:
        corrector = sr.PersonObserverIdentifyingAttributes(origin.creator)
        person = sr.ObserverContext(sr.CodedConcept(*_PERSON), corrector)
    return sr.ObservationContext(person, sr.ObserverContext(sr.CodedConcept(*_DEVICE), program))


def _evaluations(texts: list[tuple[str, str]]) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(
        sr.CodedConcept(*_EVALUATIONS), is_content_continuous=False, relationship_type="CONTAINS"
    )
    container.ContentSequence = sr.ContentSequence(
        [
            sr.TextContentItem(
                sr.CodedConcept(*_HEADINGS[key]), "\r\n".join(text.splitlines()), "CONTAINS"
            )
            for key, text in texts
            if text.strip()
        ]
    )
    return container


def _texts(
    regions: Collection[Region], origin: Origin, signed: Sequence[SignedText]
) -> Iterator[tuple[str, str]]:
    yield "comment", f"Measured on outline version {origin.version}. {origin.notice}."
    if signed and (current := signed[-1].outline.version) != origin.version:
        yield "comment", f"Superseded: an addendum replaces this outline with version {current}."
    for region in (region for region in Region if region not in regions):
        yield "comment", f"{OF_REGION[region].name}: not assessable."
    for number, text in reversed(list(enumerate(signed))):  # an addendum must not be overlooked
        title = f"Addendum {number}" if number else "Report"
        when = f"{text.time.astimezone():%Y-%m-%d %H:%M UTC%z}"
        version = text.outline.version
        yield "comment", f"{title}, on outline version {version}, signed {when} by {text.signer}."
        yield from text.sections.items()


def _evidence(series: Series, origin: Origin) -> list[Dataset]:
    """The SEG, then the images. Only their UIDs matter."""
    instances = [(str(SegmentationStorage), *seg_uids(origin))]
    instances += [(piece.sop_class, series.series, piece.sop_instance) for piece in series.slices]
    evidence = [
        item(
            StudyInstanceUID=series.study,
            SOPClassUID=sop_class,
            SeriesInstanceUID=series_uid,
            SOPInstanceUID=instance_uid,
        )
        for sop_class, series_uid, instance_uid in instances
    ]
    evidence[0].update(nobody())
    return evidence


def _verifier(text: SignedText) -> Dataset:
    return item(
        VerifyingObserverName=person_name(text.signer),
        VerifyingOrganization="Not recorded",
        VerificationDateTime=f"{text.time.astimezone():%Y%m%d%H%M%S%z}",
        VerifyingObserverIdentificationCodeSequence=[],
    )


def _predecessor(series: Series, earlier: Sequence[SignedText]) -> Dataset:
    series_uid, instance_uid = _uids(earlier[-1].outline, earlier)
    instance = item(ReferencedSOPClassUID=EnhancedSRStorage, ReferencedSOPInstanceUID=instance_uid)
    return item(
        StudyInstanceUID=series.study,
        ReferencedSeriesSequence=[
            item(SeriesInstanceUID=series_uid, ReferencedSOPSequence=[instance])
        ],
    )
