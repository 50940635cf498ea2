"""A DICOM series as a list of files. pydicom is imported only once one is opened."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from genunet.errors import InputError
from genunet.imaging.volume import Volume
from genunet.sources import archives

if TYPE_CHECKING:
    from pydicom import Dataset

START_BYTES = 132


def looks_like_dicom(start: bytes) -> bool:
    """By the standard's mark, or by the first tag of an old file that has no preamble."""
    bare = start[:2] in (b"\x02\x00", b"\x08\x00") and start[2:4] < b"\x19" and start[3:4] == b"\0"
    return start[128:132] == b"DICM" or (bare and len(start) == START_BYTES)


@dataclass(frozen=True)
class DicomSeries:
    address: str  # how a plan refers to it
    label: str  # such as "series 5 (t1 mprage)"; it holds no name
    # Each slice's file and frame, in the order of their positions.
    slices: tuple[tuple[str, int], ...] = field(default=(), repr=False, compare=False)
    shape: tuple[int, ...] = field(default=(), compare=False)
    affine: tuple[float, ...] = field(default=(), repr=False, compare=False)

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in dict.fromkeys(path for path, _ in self.slices)]

    def content_hash(self) -> str:
        with self._reading():
            digests = [archives.content_hash(path) for path in self.files]
        frames = [frame for _, frame in self.slices]
        return hashlib.sha256(ascii((digests, frames)).encode()).hexdigest()

    def read(self) -> Volume:
        from genunet.sources.dicom.pixels import read_slices

        with self._reading():
            return Volume(read_slices(self.slices, self.shape), np.reshape(self.affine, (4, 4)))

    def datasets(self) -> list["Dataset"]:
        from genunet.sources.dicom.pixels import read_header

        with self._reading():
            return [read_header(path) for path in self.files]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Others' messages quote paths and header values, so none is passed on or chained."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.label} {error}") from None
        except MemoryError:
            raise
        except Exception as error:
            why = error.strerror if isinstance(error, OSError) else None
            state = f"cannot be read: {why}" if why else "is truncated or damaged; export it again"
            raise InputError(f"a file of {self.label} {state}") from None
