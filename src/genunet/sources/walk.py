"""Listing the files under the user's paths, archives included. Only names are read here."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from genunet.errors import InputError, UsageError
from genunet.sources import archives

MAX_DEPTH = 32
MAX_JSON_BYTES = 2**22
BIDS_MARK, BIDS_COPIES = "dataset_description.json", ("derivatives", "sourcedata")


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path  # the user's path under which it was found
    names: list[str] = field(default_factory=list)  # of its files, sorted
    problem: str | None = None  # why it cannot be listed; it holds no name
    is_partial: bool = False  # the user gave some of its files


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (keeps a link's own name)


def walk(paths: Iterable[Path]) -> Iterator[Folder]:
    """Every folder that may hold scans: not our own results, nor a BIDS data set's copies."""
    folders, files = [], defaultdict(set)
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        path = absolute(path)
        if path.is_dir() or path.name.upper() == "DICOMDIR":
            folders.append(path if path.is_dir() else path.parent)
        else:
            files[path.parent].add(path.name)
    listed: set[Path] = set()
    for folder in _inputs(disk_folders(folders)):
        listed.add(folder.path)
        yield from _with_archives(folder)
    for parent in sorted(files.keys() - listed):
        yield from _with_archives(Folder(parent, parent, sorted(files[parent]), is_partial=True))


def disk_folders(roots: Iterable[Path]) -> Iterator[Folder]:
    """Each folder once, before those within it. Hidden files and folders are left out."""
    pending = [(root, root, 0) for root in roots]
    seen = set()
    while pending:
        path, root, depth = pending.pop()
        if (real := path.resolve()) in seen:
            continue
        seen.add(real)
        if depth > MAX_DEPTH:
            raise UsageError(f"folders are nested deeper than the limit of {MAX_DEPTH}")
        try:
            with os.scandir(path) as listing:
                entries = [e for e in listing if e.name[0] != "." and e.name != "__MACOSX"]
            inner = sorted((e.name for e in entries if e.is_dir()), reverse=True)
            names = sorted(e.name for e in entries if e.is_file() or _is_broken_link(e))
        except OSError as error:
            yield Folder(path, root, problem=f"a folder cannot be listed: {error.strerror}")
            continue
        pending += [(path / name, root, depth + 1) for name in inner]
        yield Folder(path, root, names)


def read_json(path: Path) -> dict:
    """A small JSON object, such as a sidecar; empty if the file is anything else."""
    try:
        with archives.open_file(path) as file:
            content = json.loads(file.read(MAX_JSON_BYTES))
    except (OSError, ValueError, RecursionError, *archives.DAMAGE):
        return {}
    return content if isinstance(content, dict) else {}


def _is_broken_link(entry: os.DirEntry[str]) -> bool:
    """It may stand for a scan that was not fetched, which must not go missing in silence."""
    return entry.is_symlink() and not Path(entry.path).exists()


def _inputs(folders: Iterable[Folder]) -> Iterator[Folder]:
    skipped: set[Path] = set()
    for folder in folders:
        inside = skipped and not skipped.isdisjoint((folder.path, *folder.path.parents))
        if inside or _is_result(folder):
            skipped.add(folder.path)
            continue
        if BIDS_MARK in folder.names:
            skipped.update(folder.path / name for name in BIDS_COPIES)
        yield folder


def _is_result(folder: Folder) -> bool:
    summary = read_json(folder.path / "summary.json") if "summary.json" in folder.names else {}
    return summary.get("format") == "genunet-result"


def _with_archives(folder: Folder) -> Iterator[Folder]:
    yield folder
    yield from _unopened(folder)
    for path in (folder.path / name for name in folder.names if archives.is_zip(name)):
        try:
            members = archives.members_of(path)
        except (InputError, OSError) as error:
            why = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else error
            yield Folder(path, path, problem=f"a zip archive {why}")
            continue
        if folder.is_partial or not _lies_unpacked(path, members):
            inner = defaultdict(list)
            for member in members:
                inner[member.parent].append(member.name)
            for packed in _inputs(Folder(p, path, sorted(inner[p])) for p in sorted(inner)):
                yield packed
                yield from _unopened(packed)


def _unopened(folder: Folder) -> Iterator[Folder]:
    """Other archives than zip, unless a folder of the same name shows that one was unpacked."""
    problem = "an archive was not opened, since only zip is read; unpack it first"
    for name in folder.names:
        stem = archives.unopened_stem(name)
        if stem and (folder.is_partial or not (folder.path / stem).is_dir()):
            yield Folder(folder.path / name, folder.root, problem=problem)


def _lies_unpacked(archive: Path, members: dict[Path, int]) -> bool:
    """Whether all its files lie beside it too, where they would be found a second time."""

    def holds_all(folder: Path) -> bool:
        copies = ((folder / path.relative_to(archive), size) for path, size in members.items())
        return all(copy.is_file() and copy.stat().st_size == size for copy, size in copies)

    try:
        return holds_all(archive.parent) or holds_all(archive.with_suffix(""))
    except OSError:  # a name that this file system cannot hold
        return False
