"""An exam's result folder. It holds a whole result or none, and never loses a user's edit."""

import hashlib
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from genunet.errors import LaterFormatError, UsageError
from genunet.files import keep_aside, read_versioned, sha256_of, write_json
from genunet.imaging.labels import LabelScheme, Tissue

FORMAT, FORMAT_VERSION = "genunet-result", 1
LABELS, PREVIEW, SUMMARY = "labels.nii.gz", "preview.png", "summary.json"


def label_table(scheme: LabelScheme, tissues: Collection[Tissue]) -> dict[str, Any]:
    written = sorted((scheme.written_values[tissue], tissue) for tissue in tissues)
    return {"scheme": scheme.name, "values": {str(v): t.name.lower() for v, t in written}}


def read_summary(folder: Path) -> dict[str, Any] | None:
    """None where the folder has no sound summary of ours."""
    try:
        return read_versioned(folder / SUMMARY, FORMAT, FORMAT_VERSION)
    except LaterFormatError:
        raise
    except UsageError:
        return None


def stored_scheme(folder: Path) -> LabelScheme | None:
    if (summary := read_summary(folder)) is None:
        return None
    table = summary["labels"]
    return LabelScheme(
        table["scheme"], {int(v): Tissue[name.upper()] for v, name in table["values"].items()}
    )


def is_whole(folder: Path, summary: Mapping[str, Any]) -> bool:
    """Whether each file is still the one that the summary was written with."""
    files = summary.get("files", {})
    return bool(files) and all(_unchanged(folder / name, files) for name in files)


def clear(folder: Path) -> list[Path]:
    """Remove the result. A file that is not as we wrote it is renamed instead; give those."""
    summary = read_summary(folder)
    written = summary.get("files", {}) if summary else {}
    if summary:
        (folder / SUMMARY).unlink()
    kept = []
    for name in {SUMMARY, LABELS, PREVIEW, *(Path(name).name for name in written)}:
        if _unchanged(folder / name, written):
            (folder / name).unlink()
        elif (folder / name).is_file():
            kept.append(keep_aside(folder / name))
    with suppress(OSError):  # the user's own files keep it
        folder.rmdir()
    return sorted(kept)


def set_aside(folder: Path) -> Path:
    """Rename a whole result, so that another exam of the same name can take its place."""
    names = (folder.with_name(f"{folder.name}.earlier-{number}") for number in count(1))
    return folder.rename(next(name for name in names if not name.exists()))


def publish(
    folder: Path, files: Mapping[str, bytes], summary: Mapping[str, Any], private: Collection[str]
) -> None:
    """`private` names the files that only their owner may read."""
    folder = folder.resolve()
    draft = folder.with_name(f".partial-{os.getpid()}-{folder.name}")
    draft.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in files.items():
            (draft / name).touch(0o600 if name in private else 0o666)
            (draft / name).write_bytes(content)
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        write_json(draft / SUMMARY, {**header, **summary, "files": hashes})
        if folder.exists():
            clear(folder)
        if not folder.exists():
            draft.rename(folder)
        else:
            for name in (*files, SUMMARY):  # the summary vouches for the rest, so it goes last
                (draft / name).replace(folder / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _unchanged(path: Path, hashes: Mapping[str, str]) -> bool:
    return path.is_file() and hashes.get(path.name) == sha256_of(path)
