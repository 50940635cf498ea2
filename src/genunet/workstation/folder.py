"""The workstation's folder, whose content only its owner may read."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from genunet.errors import UsageError
from genunet.files import make_output_folder, replacing

# Every name starts alike, since the folder may be one that holds the user's own files too.
SQLITE_FILE = "workstation.sqlite3"
KEY = "workstation.key"
LOCK = "workstation.lock"
ADDRESS = "workstation.url"
SCRATCH = "workstation.scratch"
UPLOADS = "workstation.uploads"
LAST_DATABASE = "workstation.database"
DEMO_MARK = "workstation.demo"


def make_private(folder: Path) -> None:
    """A folder that holds other things keeps its permissions; only our files are closed."""
    make_output_folder(folder)
    ours = list(folder.glob("workstation.*"))
    if len(ours) == len(list(folder.iterdir())):
        ours.append(folder)
    for path in ours:
        with suppress(OSError):  # as on a drive that has no permissions
            path.chmod(path.stat().st_mode & 0o700)


def secret_key(folder: Path) -> str:
    path = folder / KEY
    if not path.exists() or not path.stat().st_size:
        with replacing(path) as partial:
            partial.touch(0o600)
            partial.write_text(secrets.token_urlsafe(48))
    return path.read_text()


def last_address(folder: Path) -> str | None:
    return (folder / ADDRESS).read_text() if (folder / ADDRESS).exists() else None


def dedicate(folder: Path, to_demo: bool) -> None:
    """Once a folder has been served for real work, the demo may not use it."""
    mark = folder / DEMO_MARK
    if not to_demo:
        mark.unlink(missing_ok=True)
    elif mark.exists() or not any((folder / name).exists() for name in (KEY, SQLITE_FILE)):
        mark.touch()
    else:
        raise UsageError(f"{folder} holds a real workstation; give the demo a folder of its own")


@contextmanager
def occupied(folder: Path, remedy: str = "") -> Iterator[None]:
    """Hold the folder against other processes. The system lets go if this one is killed."""
    make_private(folder)
    try:
        held = FileLock(folder / LOCK, mode=0o600).acquire(timeout=0)
    except Timeout:
        where = f" at {address}" if (address := last_address(folder)) else ""
        raise UsageError(f"the workstation in {folder} is already running{where}{remedy}") from None
    with held:
        yield


@contextmanager
def private_scratch(folder: Path) -> Iterator[None]:
    """Keep the temporary files of this process and its children in the folder."""
    scratch = folder / SCRATCH
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed server left
    scratch.mkdir(mode=0o700, exist_ok=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
