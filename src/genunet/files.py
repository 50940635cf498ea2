"""Writing files so that a reader never finds half of one."""

import csv
import hashlib
import io
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genunet.errors import LaterFormatError, UsageError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def make_output_folder(folder: Path) -> None:
    """Create the folder and prove it writable, before any time is spent on results."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is a file" if folder.is_file() else error.strerror
        raise UsageError(f"cannot write to the folder {folder}: {reason}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", "utf-8")


def csv_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """A table in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    table = csv.DictWriter(text, columns)
    table.writeheader()
    table.writerows({column: _inert(cell) for column, cell in row.items()} for row in rows)
    return text.getvalue().encode("utf-8", "backslashreplace")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as partial:
        partial.write_bytes(csv_bytes(columns, rows))


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Read one of our JSON formats, refusing what a later release wrote."""
    try:
        content = json.loads(path.read_bytes())
        ours, later = content["format"] == kind, content["format_version"] > newest
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, RecursionError):
        ours = later = False
    if not ours:
        raise UsageError(f"{path} is damaged, or is not a {kind} file")
    if later:
        raise LaterFormatError.of(path)
    return content


def keep_aside(path: Path) -> Path:
    """Rename a file that the user changed, so that a new one can take its place."""
    stem, _, suffixes = path.name.partition(".")
    return path.replace(path.with_name(f"{stem}.edited-{sha256_of(path)[:8]}.{suffixes}"))
