"""The backup's file: gzipped lines of JSON, of which the last is the checksum of the others."""

import hashlib
import json
import os
from base64 import b64decode, b64encode
from collections.abc import Generator, Iterable
from datetime import date, time
from decimal import Decimal
from io import BufferedWriter
from itertools import chain
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from genunet.errors import GenunetError, InputError, LaterFormatError, UsageError
from genunet.files import replacing

FORMAT = "genunet-backup"
VERSION = 1
MAX_LINE_BYTES = 2**27  # a row, which must fit a database's packet, is far smaller
UNREADABLE: Any = (OSError, EOFError, ValueError, RecursionError, isal_zlib.error)


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged, cut short, or not a genunet backup")


def write(path: Path, header: dict[str, Any], records: Iterable[Any]) -> None:
    try:
        _write(path, header, records)
    except OSError as error:
        raise GenunetError(f"cannot write the backup {path}: {error.strerror}") from None


def _write(path: Path, header: dict[str, Any], records: Iterable[Any]) -> None:
    digest, encode = hashlib.sha256(), json.JSONEncoder(default=_portable).encode
    with replacing(path) as partial:
        partial.touch(0o600)
        with partial.open("wb") as file:
            with igzip.IGzipFile("", "wb", 1, file) as packed, BufferedWriter(packed) as lines:
                for record in chain(
                    [{"format": FORMAT, "format_version": VERSION} | header], records
                ):
                    line = f"{encode(record)}\n".encode()
                    digest.update(line)
                    lines.write(line)
                lines.write(f"{encode({'sha256': digest.hexdigest()})}\n".encode())
            file.flush()
            os.fsync(file.fileno())


def read(path: Path) -> Generator[tuple[Any, int], None, None]:
    """The header, then each record, with their sizes. Damage may show only after the last."""
    digest = hashlib.sha256()
    with path.open("rb") as file, igzip.IGzipFile(fileobj=file) as lines:
        try:
            line = lines.readline(2**20)
            record = _header(path, json.loads(line))
            while not (isinstance(record, dict) and "sha256" in record):
                digest.update(line)
                yield record, len(line)
                line = lines.readline(MAX_LINE_BYTES)
                record = json.loads(line)
            if record["sha256"] != digest.hexdigest() or lines.read(1):
                raise damaged(path)
        except UNREADABLE:
            raise damaged(path) from None


def check_replaceable(path: Path) -> None:
    try:
        if path.exists():
            next(read(path))
    except (InputError, OSError):
        raise UsageError(f"{path} exists and is not a backup, so it is not replaced") from None


def stored_value(value: Any) -> Any:
    return b64decode(value["base64"]) if isinstance(value, dict) else value


def _header(path: Path, header: Any) -> dict[str, Any]:
    match header:
        case {"format": kind, "format_version": int(version)} if kind == FORMAT:
            if version > VERSION:
                raise LaterFormatError.of(path)
            return header
    raise damaged(path)


def _portable(value: Any) -> Any:
    """As both SQLite and MySQL take it."""
    if isinstance(value, bytes):
        return {"base64": b64encode(value).decode()}
    if isinstance(value, date | time | Decimal):
        return str(value)
    raise TypeError(f"a backup cannot hold a {type(value).__name__}")
