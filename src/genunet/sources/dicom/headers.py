"""What one DICOM file's header says. No pixels are read."""

import io
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import pydicom
from pydicom import Dataset, uid
from pydicom.tag import Tag

from genunet.sources.acquisition import Acquisition, acquisition_from, number_of, text_of
from genunet.sources.dicom.attributes import Frame
from genunet.sources.identity import Identity
from genunet.sources.words import weighting_named, words_of

TRUNCATED = "a file is truncated or damaged"
MAX_FRAMES = 100_000
SPARE_BYTES, MOST_EXPECTED_BYTES = 2**8, 2**18
_PIXEL_DATA = b"\xe0\x7f\x10\x00"  # its tag
_IDENTITY = (
    *("PatientName", "PatientID", "PatientBirthDate"),
    *("StudyDate", "StudyInstanceUID", "PatientSex"),
)
_LIKE_IN_A_SERIES = [
    Tag(keyword)
    for keyword in (
        *_IDENTITY,
        *("SpecificCharacterSet", "SOPClassUID", "Modality", "SeriesInstanceUID", "SeriesNumber"),
        *("SeriesDescription", "ProtocolName", "SeriesTime", "BodyPartExamined", "ImageType"),
        *("ScanningSequence", "RepetitionTime", "EchoTime", "InversionTime", "FlipAngle"),
        *("DiffusionBValue", "AcquisitionContrast", "ComplexImageComponent"),
        *("ContrastBolusAgent", "ContrastBolusIngredient", "ContrastBolusVolume"),
        "EchoPulseSequence",
        *("EchoPlanarPulseSequence", "Rows", "Columns", "PixelSpacing", "SamplesPerPixel"),
        *("BitsAllocated", "NumberOfFrames", "ImageOrientationPatient"),
    )
]
_TAGS = _LIKE_IN_A_SERIES + [
    Tag(keyword)
    for keyword in (
        *("SOPInstanceUID", "ImagePositionPatient", "AcquisitionTime", "AcquisitionDateTime"),
        *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
        "ContrastBolusAgentSequence",
    )
]
_NO_IMAGES = {"SEG": "a segmentation", "RTSTRUCT": "a set of contours", "SR": "a report"}
_MODALITIES = ("CT", "PT", "NM", "US", "CR", "DX", "XA", "MG", "PR", "KO", "RTDOSE", "RTPLAN")


@dataclass(frozen=True, eq=False)
class Header:
    """What many slices share."""

    identity: Identity
    series_uid: str
    number: int
    description: str  # may hold a name
    not_mr: str | None  # what it is instead
    acquisition: Acquisition
    size: tuple[int, int]  # columns, rows
    spacing: tuple[float, ...]  # between rows, between columns; empty where unknown
    orientation: tuple[float, ...]
    pixel_bytes: int


class Slice(NamedTuple):
    header: Header
    path: str
    frame: int
    uid: str
    position: tuple[float, ...]
    fault: str | None


class HeaderReader:
    """Decoding values costs more than parsing, so files with the same bytes share a `Header`."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], Header] = {}
        self._expected_bytes = SPARE_BYTES

    def slices(self, file: IO[bytes], path: Path, size: int) -> list[Slice] | None:
        """None for a file so damaged that its series is unknown."""
        try:
            dataset, length = self._read(file)
            self._expected_bytes = min(length + SPARE_BYTES, MOST_EXPECTED_BYTES)
            if dataset.file_meta.get("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
                return []
            slices = self._slices(dataset, path, size - length)
        except Exception:  # pydicom meets damage with errors of every kind
            return None
        header = slices[0].header
        # A file that ends within its UIDs would pass for a series of its own.
        whole_uids = header.not_mr or header.pixel_bytes or "SeriesNumber" in dataset
        return slices if whole_uids and header.series_uid and header.identity.study_uid else None

    def _read(self, file: IO[bytes]) -> tuple[Dataset, int]:
        """A header and its length. Most are like the last, and pydicom parses memory faster."""
        start = io.BytesIO(file.read(self._expected_bytes))
        with suppress(Exception):
            dataset, length = _parse(start)
            if start.read(len(_PIXEL_DATA)) == _PIXEL_DATA:  # so none of it was cut off
                return dataset, length
        file.seek(0)
        return _parse(file)

    def _slices(self, dataset: Dataset, path: Path, bytes_left: int) -> list[Slice]:
        groups = dataset.get("PerFrameFunctionalGroupsSequence") or []
        raw = (getattr(dataset.get_item(tag), "value", None) for tag in _LIKE_IN_A_SERIES)
        key = (path.parent, *(v if isinstance(v, bytes) else text_of(v) for v in raw))
        if groups or (header := self._known.get(key)) is None:
            header = self._known[key] = _header(Frame(dataset), path)
        fault = _fault(dataset, header, len(groups), bytes_left)
        instance = text_of(dataset.get("SOPInstanceUID"))
        frames = [
            Frame(dataset, i) for i in range(1 if fault or header.not_mr else len(groups) or 1)
        ]
        return [
            Slice(
                _frame_header(header, frame, path) if index else header,
                str(path),
                index,
                instance,
                _numbers(frame.get("ImagePositionPatient"), 3),
                fault,
            )
            for index, frame in enumerate(frames)
        ]


def _parse(file: IO[bytes]) -> tuple[Dataset, int]:
    dataset = pydicom.dcmread(file, force=True, stop_before_pixels=True, specific_tags=_TAGS)
    return dataset, file.tell()


def _header(frame: Frame, path: Path) -> Header:
    columns, rows, bits, frames = (
        int(number_of(frame.get(k))) for k in ("Columns", "Rows", "BitsAllocated", "NumberOfFrames")
    )
    return Header(
        identity=Identity(*(text_of(frame.get(keyword)) for keyword in _IDENTITY)),  # type: ignore[arg-type]
        series_uid=text_of(frame.get("SeriesInstanceUID")),
        number=int(number_of(frame.get("SeriesNumber"))),
        description=text_of(frame.get("SeriesDescription") or frame.get("ProtocolName")),
        not_mr=_not_mr(frame),
        acquisition=_acquisition(frame, path),
        size=(columns, rows),
        spacing=_numbers(frame.get("PixelSpacing"), 2),
        orientation=_numbers(frame.get("ImageOrientationPatient"), 6),
        pixel_bytes=columns * rows * max(frames, 1) * bits // 8,
    )


def _frame_header(first: Header, frame: Frame, path: Path) -> Header:
    return replace(
        first,
        acquisition=_acquisition(frame, path),
        spacing=_numbers(frame.get("PixelSpacing"), 2),
        orientation=_numbers(frame.get("ImageOrientationPatient"), 6),
    )


def _acquisition(frame: Frame, path: Path) -> Acquisition:
    # Where descriptions were removed, an export's folders are often still named by sequence.
    described = frame.get("SeriesDescription") or frame.get("ProtocolName")
    folder = () if described else words_of(path.parent.name)
    return acquisition_from(frame.get, folder if weighting_named(folder) else ())


def _not_mr(frame: Frame) -> str | None:
    modality, kind = text_of(frame.get("Modality")), text_of(frame.get("SOPClassUID"))
    if modality in _NO_IMAGES:
        return f"{_NO_IMAGES[modality]} ({modality}), not an MR image"
    if modality != "MR":
        return f"{modality if modality in _MODALITIES else 'another modality'}, not MR"
    if number_of(frame.get("SamplesPerPixel")) > 1:
        return "a color picture"
    images = (uid.MRImageStorage, uid.EnhancedMRImageStorage)
    if kind and kind not in (*images, uid.LegacyConvertedEnhancedMRImageStorage):
        placed = frame.get("ImagePositionPatient") and frame.get("Rows")
        return None if placed else "a screen capture or other object, not an MR image"
    return None


def _fault(dataset: Dataset, header: Header, groups: int, bytes_left: int) -> str | None:
    syntax = dataset.file_meta.get("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    frames = int(number_of(dataset.get("NumberOfFrames"))) or 1
    if header.not_mr:
        return None
    if not syntax.is_transfer_syntax:
        return "it is stored in a vendor's private encoding"
    packed = syntax.is_compressed or syntax.is_deflated
    needed = header.pixel_bytes + (8 if syntax.is_implicit_VR else 12)  # with its tag and length
    if not header.pixel_bytes or (not packed and bytes_left < needed):
        return TRUNCATED
    if frames > MAX_FRAMES:
        return f"a file holds more than the limit of {MAX_FRAMES:,} frames"
    return None if frames == max(groups, 1) else "its frames have no positions of their own"


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    """Empty unless there are that many finite numbers."""
    try:
        numbers = tuple(float(value) for value in values)
    except (TypeError, ValueError):
        return ()
    return numbers if len(numbers) == count and all(abs(n) < 1e6 for n in numbers) else ()
