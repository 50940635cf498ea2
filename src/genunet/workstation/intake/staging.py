"""Uploads that await confirmation, each a folder in the workstation's private one.

A browser first lists its files, then sends their bytes end to end in batches. So an upload is
known to be whole before anything reads it, and a series never passes with slices missing.
"""

import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any
from weakref import WeakValueDictionary

from genunet.errors import GenunetError, InputError, UsageError
from genunet.files import read_versioned, write_json
from genunet.sources import archives
from genunet.workstation.folder import UPLOADS
from genunet.workstation.intake import limits
from genunet.workstation.intake.listing import Listing
from genunet.workstation.site import current_site

FORMAT, VERSION = "genunet-upload", 1
RECORD, LISTING, STREAM, FILES = "upload.json", "listing.json", "stream", "files"
COPY_BYTES = 2**20
REMAINS_SECONDS = 60

_locks: WeakValueDictionary[uuid.UUID, Any] = WeakValueDictionary()
_making_a_lock = threading.Lock()


class Gone(InputError):
    def __init__(self) -> None:
        super().__init__("that upload is already imported, discarded or expired")


@dataclass
class Upload:
    id: uuid.UUID
    user: str  # their key
    started: float
    count: int
    size: int
    patient: str  # from whose page it was started, if anyone's
    settled: dict[str, str]  # for each exam that is dealt with, its patient's key; "" if skipped
    concerns: list[str]  # the patients whose data it is known to hold

    @property
    def folder(self) -> Path:
        return _root() / self.id.hex

    @property
    def files(self) -> Path:
        return self.folder / FILES

    @property
    def is_whole(self) -> bool:
        return self.files.is_dir()

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.started, UTC)

    @property
    def shown_size(self) -> str:
        """In decimal units, as the limits are."""
        units = {"GB": 10**9, "MB": 10**6, "kB": 10**3}
        shown = (f"{self.size / n:.1f} {unit}" for unit, n in units.items() if self.size >= n)
        return next(shown, f"{self.size} B")

    @property
    def patients(self) -> set[str]:
        return {*self.concerns, *self.settled.values()} - {""}

    def save(self) -> None:
        _write(self.folder / RECORD, {k: v for k, v in vars(self).items() if k != "id"})

    def note_patient(self, key: uuid.UUID) -> None:
        """So that it goes if they are deleted."""
        if str(key) not in self.concerns:
            self.concerns.append(str(key))
            self.save()

    def receive(self, offset: int, batch: bytes) -> None:
        """A batch may be sent again, but none may be left out."""
        stream = self.folder / STREAM
        if self.is_whole or offset > stream.stat().st_size or offset + len(batch) > self.size:
            raise InputError("that batch does not continue the upload; drop the files again")
        with _writing(), stream.open("r+b") as file:
            file.seek(offset)
            file.write(batch)

    def finish(self) -> None:
        if self.is_whole:
            return
        stream, partial = self.folder / STREAM, self.folder / "partial"
        if stream.stat().st_size != self.size:
            raise InputError("the upload was cut off before its end; drop the files again")
        with _writing(), stream.open("rb") as source:
            for name, size in read_versioned(self.folder / LISTING, FORMAT, VERSION)["files"]:
                _copy(source, size, partial / name)
            partial.rename(self.files)
        stream.unlink()

    def remove(self) -> None:
        _remove(self.folder)


def start(user: uuid.UUID, listing: Listing, patient: str = "") -> Upload:
    size = sum(size for _, size in listing)
    upload = Upload(
        uuid.uuid4(), str(user), time.time(), len(listing), size, patient, {}, [patient]
    )
    with _writing():
        _root().mkdir(mode=0o700, exist_ok=True)
        if shutil.disk_usage(_root()).free < 2 * size:  # the stream, and the files cut from it
            raise InputError(f"the workstation's disk lacks the {2 * size / 1e9:.1f} GB this needs")
        upload.folder.mkdir(mode=0o700)
        (upload.folder / STREAM).touch()
        _write(upload.folder / LISTING, {"files": listing})
        upload.save()
    return upload


@contextmanager
def opened(key: uuid.UUID, user: uuid.UUID) -> Iterator[Upload]:
    """The user's own upload, which no other request has meanwhile."""
    with _making_a_lock:
        lock = _locks.setdefault(key, threading.RLock())
    with lock:
        yield find(key, user)


def find(key: uuid.UUID, user: uuid.UUID) -> Upload:
    upload = _read(key)
    if upload.user != str(user):
        raise Gone
    return upload


def uploads() -> list[Upload]:
    found = []
    for folder in _root().glob("*"):
        with suppress(GenunetError, ValueError):
            found.append(_read(uuid.UUID(folder.name)))
    return sorted(found, key=lambda upload: upload.started)


def remove_expired() -> None:
    """Also what a crash left of an upload that was being started or removed."""
    for folder in _root().glob("*"):
        whole = (folder / RECORD).exists()
        dated, kept = (
            (folder / LISTING, limits.KEPT_SECONDS) if whole else (folder, REMAINS_SECONDS)
        )
        with suppress(OSError):
            if time.time() - dated.stat().st_mtime > kept:
                _remove(folder)


def _root() -> Path:
    return current_site().folder / UPLOADS


def _write(path: Path, content: dict[str, Any]) -> None:
    write_json(path, {"format": FORMAT, "format_version": VERSION} | content)


def _read(key: uuid.UUID) -> Upload:
    try:
        record = read_versioned(_root() / key.hex / RECORD, FORMAT, VERSION)
    except UsageError:
        raise Gone from None
    upload = Upload(key, **{k: v for k, v in record.items() if not k.startswith("format")})
    if time.time() - upload.started > limits.KEPT_SECONDS:
        raise Gone
    return upload


def _remove(folder: Path) -> None:
    (folder / RECORD).unlink(missing_ok=True)  # first, so that half an upload is never offered
    archives.close_all()
    shutil.rmtree(folder, ignore_errors=True)


def _copy(source: IO[bytes], size: int, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as target:
        for done in range(0, size, COPY_BYTES):
            target.write(source.read(min(COPY_BYTES, size - done)))


@contextmanager
def _writing() -> Iterator[None]:
    """The error's own text would put a file's name, perhaps a patient's, in the log."""
    try:
        yield
    except OSError as error:
        raise InputError(f"the workstation cannot keep the upload: {error.strerror}") from None
