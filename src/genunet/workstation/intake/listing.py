"""A browser's list of files, checked against the limits and turned into safe paths."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import TypeAlias

from genunet.errors import InputError
from genunet.sources.identity import code_of
from genunet.sources.walk import MAX_DEPTH
from genunet.workstation.intake.limits import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES

Listing: TypeAlias = list[tuple[str, int]]  # each file's path and size

MAX_NAME_BYTES = 255
# What some file system refuses or reads as a drive or device. The rest is kept, since names
# tell sequences.
_UNSAFE = re.compile(
    r'[\x00-\x1f<>:"|?*\ud800-\udfff]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))', re.I
)


def checked_listing(files: object) -> Listing:
    if not isinstance(files, list) or not files:
        raise InputError("no files were given")
    if len(files) > MAX_UPLOAD_FILES:
        raise InputError(f"an upload may hold {MAX_UPLOAD_FILES:,} files; send it in parts")
    listing = [_entry(file) for file in files]
    if sum(size for _, size in listing) > MAX_UPLOAD_BYTES:
        raise InputError(f"an upload may hold {MAX_UPLOAD_BYTES / 1e9:.0f} GB; send it in parts")
    # Some file systems ignore case, and how an accent is encoded.
    paths = {PurePosixPath(unicodedata.normalize("NFC", path).casefold()) for path, _ in listing}
    folders = {above for own in {path.parent for path in paths} for above in (own, *own.parents)}
    if len(paths) < len(listing) or paths & folders:
        raise InputError("two of the files have the same name; drop the folder that holds both")
    return listing


def _entry(file: object) -> tuple[str, int]:
    match file:
        case [str(path), int(size)] if size >= 0:
            parts = [_safe(part) for part in re.split(r"[/\\]", path) if part not in ("", ".")]
            if not 0 < len(parts) <= MAX_DEPTH:
                raise InputError(f"a file has no name, or lies over {MAX_DEPTH} folders deep")
            return "/".join(parts), size
    raise InputError("the list of files cannot be read")


def _safe(name: str) -> str:
    if name == "..":
        raise InputError("a file's path leads out of its folder")
    name = _UNSAFE.sub("_", name)
    if len(name.encode()) <= MAX_NAME_BYTES:
        return name
    return f"{code_of(name[:-40], length=8)}_{name[-40:]}"
