"""The files of one exam, and reading them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from genunet.errors import InputError
from genunet.files import sha256_of
from genunet.imaging.exam import Exam, Sequence
from genunet.imaging.volume import Volume
from genunet.sources.volume_files import read_volume


@dataclass(frozen=True)
class SequenceFile:
    path: Path
    channel: int | None = None  # in a 4D file


@dataclass(frozen=True)
class ExamFiles:
    name: str
    folder: Path
    sequences: Mapping[Sequence, SequenceFile] = field(default_factory=dict)
    labels: tuple[Path, ...] = ()  # training and scoring need exactly one
    problem: str | None = None  # why it cannot be read, where the names alone show that
    case: str = ""  # its name before any lengthening, which may tell the patient

    def check(self) -> None:
        if self.problem:
            raise InputError(self.problem)
        if missing := [s.display for s in Sequence if s not in self.sequences]:
            found = ", ".join(s.display for s in Sequence if s in self.sequences) or "none"
            raise InputError(
                f"missing sequence: no {' or '.join(missing)} (found {found}); all four are needed"
            )

    def hashes(self) -> dict[str, dict[str, str | int]]:
        """What identifies the inputs: each sequence's file content, and channel if it has one."""
        self.check()
        digests = {path: sha256_of(path) for path in {f.path for f in self.sequences.values()}}
        return {
            sequence.value: {"sha256": digests[file.path]}
            | ({} if file.channel is None else {"channel": file.channel})
            for sequence, file in sorted(self.sequences.items())
        }

    def read(self) -> Exam:
        self.check()
        paths = dict.fromkeys(file.path for file in self.sequences.values())
        loaded = {path: read_volume(path) for path in paths}
        files = {sequence: self.sequences[sequence] for sequence in Sequence}
        return Exam(
            self.name,
            {s: _channel(loaded[file.path].volume, file) for s, file in files.items()},
            tuple(dict.fromkeys(w for file in loaded.values() for w in file.warnings)),
        )


def _channel(volume: Volume, file: SequenceFile) -> Volume:
    count = volume.voxels.shape[3] if volume.voxels.ndim == 4 else 1
    if file.channel is None:
        if count > 1:
            raise InputError(f"{file.path.name} holds {count} volumes where one is expected")
        return volume
    if count == 1 or file.channel >= count:
        raise InputError(f"{file.path.name} has fewer channels ({count}) than dataset.json names")
    return Volume(volume.voxels[..., file.channel], volume.affine)
