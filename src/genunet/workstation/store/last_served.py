"""The database on which a folder was last served, so that a stale one is not taken for it."""

from dataclasses import replace
from pathlib import Path

from genunet.files import read_versioned, write_json
from genunet.workstation.folder import LAST_DATABASE
from genunet.workstation.store.address import is_loopback, read_url

FORMAT, VERSION = "genunet-last-database", 1
SQLITE = "its SQLite file"


def remember(folder: Path, url: str | None) -> None:
    record = {"format": FORMAT, "format_version": VERSION, "database": name_of(url)}
    write_json(folder / LAST_DATABASE, record)


def recall(folder: Path) -> str | None:
    path = folder / LAST_DATABASE
    return read_versioned(path, FORMAT, VERSION).get("database") if path.exists() else None


def name_of(url: str | None) -> str:
    """Without the user and password, and the same after the folder is moved."""
    if not url:
        return SQLITE
    address = read_url(url)
    host = "localhost" if is_loopback(address.host) else address.host.lower()
    return str(replace(address, host=host))
