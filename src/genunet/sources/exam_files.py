"""The files of one exam, and reading them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from genunet.errors import InputError
from genunet.imaging.exam import Exam, Sequence, reference_among
from genunet.imaging.threads import side_by_side
from genunet.imaging.volume import Volume
from genunet.sources.archives import content_hash
from genunet.sources.dicom.series import DicomSeries
from genunet.sources.identity import Identity, code_of
from genunet.sources.volume_files import VolumeFile, read_volume, reading

if TYPE_CHECKING:
    from pydicom import Dataset

BRAIN_MASK = "brain_mask"


@dataclass(frozen=True)
class SequenceFile:
    path: Path
    channel: int | None = None  # in a 4D file
    alias: str = ""  # stands for a path that may hold a patient's name

    @property
    def label(self) -> str:
        return self.alias or self.path.name

    @property
    def address(self) -> str:
        """How a plan refers to it."""
        return self.alias or str(self.path)


Source: TypeAlias = SequenceFile | DicomSeries
Hashes: TypeAlias = dict[str, dict[str, str | int]]


@dataclass(frozen=True)
class ExamFiles:
    name: str
    folder: Path = field(repr=False)  # of DICOM, it may hold the patient's name: never show it
    sequences: Mapping[Sequence, Source] = field(default_factory=dict)
    labels: tuple[Path, ...] = ()  # training and scoring need exactly one
    problem: str | None = None  # why it cannot be read, where names and headers show that
    case: str = ""  # its name before any lengthening, which may tell the patient
    warnings: tuple[str, ...] = ()
    brain_mask: SequenceFile | None = field(default=None, repr=False)
    identity: Identity | None = field(default=None, repr=False)  # where the name is a pseudonym
    known_hashes: Hashes | None = field(default=None, repr=False, compare=False)

    @property
    def is_dicom(self) -> bool:
        """Whether its labels will lie on a DICOM series."""
        if not self.sequences:
            return self.identity is not None
        return isinstance(self.sequences[reference_among(self.sequences)], DicomSeries)

    @property
    def source_id(self) -> str | None:
        """Tells apart volume files of one name in different places. A pseudonym needs no help."""
        paths = [str(s.path) for s in self.sequences.values() if isinstance(s, SequenceFile)]
        return code_of(min(paths), length=12) if paths and not self.identity else None

    def check(self) -> None:
        if self.problem:
            raise InputError(self.problem)
        if not self.sequences:
            raise InputError("missing sequence: no T1, T1ce, T2 or FLAIR was found")
        first: dict[Source, Sequence] = {}
        for sequence, source in self.sequences.items():
            if (other := first.setdefault(source, sequence)) is not sequence:
                both = f"{other.display} and {sequence.display}"
                raise InputError(f"duplicate sequence: {source.label} is given as both {both}")

    def hashes(self) -> Hashes:
        """What identifies the inputs: each one's content, and its channel if it has one."""
        self.check()
        if self.known_hashes:
            return self.known_hashes
        sources = {s.value: source for s, source in sorted(self.sequences.items())}
        if self.brain_mask:
            sources[BRAIN_MASK] = self.brain_mask
        digests = side_by_side(_digest, dict.fromkeys(map(_whole, sources.values())))
        hashes: Hashes = {}
        for role, source in sources.items():
            hashes[role] = {"sha256": digests[_whole(source)]}
            if isinstance(source, SequenceFile) and source.channel is not None:
                hashes[role]["channel"] = source.channel
        return hashes

    def read(self) -> Exam:
        self.check()
        sources = {s: self.sequences[s] for s in Sequence if s in self.sequences}
        files = side_by_side(_load, dict.fromkeys(map(_whole, sources.values())))
        volumes, warnings = {}, list(self.warnings)
        for sequence, source in sources.items():
            file = files[_whole(source)]
            volumes[sequence] = (
                file.volume if isinstance(source, DicomSeries) else _channel(file.volume, source)
            )
            warnings += file.warnings
        mask = _read_mask(self.brain_mask) if self.brain_mask else None
        return Exam(self.name, volumes, tuple(dict.fromkeys(warnings)), mask)

    def source_datasets(self, sequence: Sequence) -> list["Dataset"]:
        """The headers of that series, one for each file, in the order of the volume's slices."""
        if not isinstance(source := self.sequences.get(sequence), DicomSeries):
            raise InputError(f"the {sequence.display} of {self.name} is no DICOM series")
        return source.datasets()


def _whole(source: Source) -> Source:
    """The channels of a 4D file are hashed and read as one."""
    return source if isinstance(source, DicomSeries) else replace(source, channel=None)


def _digest(source: Source) -> str:
    if isinstance(source, DicomSeries):
        return source.content_hash()
    with reading(source.label):
        return content_hash(source.path)


def _load(source: Source) -> VolumeFile:
    if isinstance(source, DicomSeries):
        return VolumeFile(source.read())
    return read_volume(source.path, source.label)


def _channel(volume: Volume, file: SequenceFile) -> Volume:
    count = volume.voxels.shape[3] if volume.voxels.ndim == 4 else 1
    if file.channel is None:
        if count > 1:
            raise InputError(f"{file.label} holds {count} volumes where one is expected")
        return volume
    if count == 1 or file.channel >= count:
        raise InputError(f"{file.label} has fewer channels ({count}) than are named for it")
    return Volume(volume.voxels[..., file.channel], volume.affine)


def _read_mask(file: SequenceFile) -> Volume:
    """Probabilities are cut at a half; in any other file, what is above zero is brain."""
    volume = _channel(read_volume(file.path, file.label).volume, file)
    voxels = np.nan_to_num(volume.voxels)
    mask = voxels > (0.5 if voxels.max() <= 1.01 else 0)
    if not mask.any():
        raise InputError(f"the brain mask {file.label} is empty")
    return Volume(mask, volume.affine)
