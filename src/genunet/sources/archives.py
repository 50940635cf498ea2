"""Zip archives, read in place. A member's path runs through its archive: scans.zip/a/t1.nii."""

import hashlib
import lzma
import os
import re
import shutil
import tempfile
import threading
import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from genunet.errors import InputError

MAX_MEMBERS = 2_000_000
MAX_MEMBER_BYTES = 4 * 10**9
MAX_UNPACKED_BYTES = 10**12
MAX_RATIO = 100  # scans shrink 2 to 10 times
ANY_RATIO_BYTES = 2 * 10**9  # masks shrink 1000 times, but are few
MAX_NESTING = 2
DAMAGE = (EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
_OTHER_ARCHIVE = re.compile(r"(?i)\.(7z|rar|tar(\.\w{1,3})?|tgz|tbz2?|txz|iso|zipx|(7z|zip)\.001)$")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_OPENING = threading.RLock()  # threads that want one archive must not each unpack it


@dataclass(frozen=True)
class _Archive:
    file: zipfile.ZipFile
    members: dict[tuple[str, ...], zipfile.ZipInfo]


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def unopened_stem(name: str) -> str | None:
    """The name without its ending, if it is an archive of a kind that is not opened."""
    found = _OTHER_ARCHIVE.search(name)
    return name[: found.start()] if found else None


def open_file(path: Path) -> IO[bytes]:
    """Open a file on disk or in an archive."""
    if found := _member(path):
        return found[0].file.open(found[1])
    return path.open("rb")


def size_of(path: Path) -> int:
    found = _member(path)
    return found[1].file_size if found else path.stat().st_size


def content_hash(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def on_disk(path: Path) -> Path:
    """The outermost archive that holds the file, or the file itself."""
    if ".zip" not in str(path).lower():
        return path
    return next((p for p in reversed(path.parents) if is_zip(p.name) and p.is_file()), path)


def members_of(path: Path) -> dict[Path, int]:
    """Each file in an archive, and in the archives within it, with its unpacked size."""
    allowed = min(max(ANY_RATIO_BYTES, MAX_RATIO * size_of(path)), MAX_UNPACKED_BYTES)
    files: dict[Path, int] = {}
    pending, total = [(path, 1)], 0
    while pending:
        archive, depth = pending.pop()
        if depth > MAX_NESTING:
            raise InputError(f"holds archives nested deeper than the limit of {MAX_NESTING}")
        for parts, member in _open(archive).members.items():
            total += member.file_size
            if is_zip(parts[-1]):
                pending.append((archive.joinpath(*parts), depth + 1))
            else:
                files[archive.joinpath(*parts)] = member.file_size
        if total > allowed:
            raise InputError(f"unpacks to more than its limit of {allowed / 1e9:.0f} GB")
        if len(files) > MAX_MEMBERS:
            raise InputError(f"holds more than the limit of {MAX_MEMBERS:,} files")
    return files


def close_all() -> None:
    """Before deleting an archive: an open one keeps its space, and on Windows its name."""
    _opened.cache_clear()


def _member(path: Path) -> tuple[_Archive, zipfile.ZipInfo] | None:
    if (outer := on_disk(path)) is path:
        return None
    archive, parts = _open(outer), path.parts[len(outer.parts) :]
    if parts not in archive.members:
        starts = (parts[:n] for n in range(1, len(parts)))
        if inner := next((s for s in starts if s in archive.members and is_zip(s[-1])), None):
            archive, parts = _open(outer.joinpath(*inner)), parts[len(inner) :]
    if parts not in archive.members:
        raise FileNotFoundError(2, "No such file in the archive")
    return archive, archive.members[parts]


def _open(path: Path) -> _Archive:
    state = on_disk(path).stat()
    with _OPENING:
        # A forked process must not share its parent's position in the file.
        return _opened(path, (state.st_mtime_ns, state.st_size, os.getpid()))


@lru_cache(maxsize=4)  # the index of a large archive takes seconds to read
def _opened(path: Path, state: tuple[int, ...]) -> _Archive:
    try:
        file = zipfile.ZipFile(path if on_disk(path) is path else _private_copy(path))
    except (*DAMAGE, ValueError, NotImplementedError) as error:
        raise InputError("is truncated or damaged; copy it again") from error
    members = {}
    for member in file.infolist():
        parts = _checked_parts(member)
        hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts)
        if parts and not hidden and not member.filename.endswith(("/", "\\")):
            if parts in members:
                raise InputError("holds two files of one name")
            members[parts] = member
    return _Archive(file, members)


def _private_copy(path: Path) -> IO[bytes]:
    """An archive within an archive has no random access; this copy has no name on disk."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as its archive)
    with open_file(path) as packed:
        shutil.copyfileobj(packed, copy)
    return copy


def _checked_parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    parts = re.split(r"[/\\]", member.filename)
    if ".." in parts or re.match(r"[/\\]|[A-Za-z]:", member.filename):
        raise InputError("holds a path that escapes its folder")
    if member.file_size > MAX_MEMBER_BYTES:
        raise InputError(f"holds a file past the limit of {MAX_MEMBER_BYTES / 1e9:.0f} GB")
    if member.flag_bits & 1:
        raise InputError("is locked with a password; unpack it first")
    if member.compress_type not in _METHODS:
        raise InputError("uses a compression that cannot be read here; unpack it first")
    return tuple(part for part in parts if part not in ("", "."))
