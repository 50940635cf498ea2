"""`genunet serve`, and the commands that look after a workstation."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genunet.cli.console import say
from genunet.cli.options import Model, PrecisionOption
from genunet.errors import UsageError

if TYPE_CHECKING:
    from genunet.workstation.site import Site

URL_VARIABLE = "GENUNET_DATABASE"
SQLITE = "sqlite"

Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The workstation's folder; by default in your user data."),
]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help=f"mysql://USER:PASSWORD@HOST/NAME, or {SQLITE} for the folder's own. "
        f"Or set {URL_VARIABLE}, which keeps the password out of process lists.",
    ),
]


def serve(
    data: Data = None,
    database: Database = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open it in the browser.")] = True,
    demo: Annotated[
        bool, typer.Option("--demo", help="A separate workstation with a synthetic patient.")
    ] = False,
    model: Model = None,
    precision: PrecisionOption = "auto",
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen; beyond loopback needs --proxy.")
    ] = "127.0.0.1",
    proxy: Annotated[
        str | None, typer.Option(metavar="URL", help="The https:// address of your TLS proxy.")
    ] = None,
    proxy_address: Annotated[
        str | None, typer.Option(metavar="IP", help="Where the proxy connects from, if not here.")
    ] = None,
) -> None:
    """Run the workstation: patients, viewer, corrections, follow-up and reports."""
    from genunet.runtime.model_folder import ModelFolder
    from genunet.runtime.precision import Precision
    from genunet.workstation.server import serving
    from genunet.workstation.site import Site

    if demo and database:
        raise UsageError("--demo keeps its synthetic patient apart, so it takes no --database")
    folder = _folder(data, "demo" if demo else "workstation")
    url = None if demo else _url(folder, database)
    model = model and model.expanduser().resolve()
    site = Site(folder, url, port, model, host.strip("[]"), proxy, precision)
    opened = ModelFolder.open(model)  # a wrong one is told now, not by every exam
    if (asked := Precision.named(precision)) not in (Precision.AUTO, Precision.FP32):
        from genunet.runtime.choice import open_runtime

        open_runtime(opened, opened.form, precision=asked)
    peer = _proxy_address(proxy, proxy_address)
    serving.serve(site, say, demo=demo, browser=browser, proxy_address=peer)


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    data: Data = None,
    database: Database = None,
) -> None:
    """Copy a whole workstation into one file, also while it runs."""
    from genunet.workstation.store.backup import back_up

    site = _existing(data, database)
    with _opened(site):
        say(f"Backed up {_contents(back_up(file))} from {site.database_name}: {file}")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `backup`.")],
    data: Data = None,
    database: Database = None,
) -> None:
    """Fill an empty workstation from a backup, on SQLite or MySQL."""
    from genunet.workstation.folder import occupied
    from genunet.workstation.site import Site
    from genunet.workstation.store import backup, last_served

    if not file.is_file():
        raise UsageError(f"{file} is not a file")
    folder = _folder(data)
    site = Site(folder, url := _url(folder, database))
    is_its_own = not url or last_served.recall(folder) == last_served.name_of(url)
    held = occupied(folder, "; stop it, or restore elsewhere with --data or --database")
    with held if is_its_own else nullcontext(), _opened(site):
        say(f"Restored {_contents(backup.restore(file))} into {site.database_name}")


def password_link(
    user: Annotated[str | None, typer.Argument(help="A user name; by default the admin.")] = None,
    data: Data = None,
    database: Database = None,
) -> None:
    """Print a one-time link that sets a workstation user's password."""
    from genunet.workstation.folder import last_address
    from genunet.workstation.store import schema

    site = _existing(data, database)
    with _opened(site):
        from genunet.workstation.access.links import issue_to_owner

        schema.check_ours()
        if schema.is_empty():
            raise UsageError(f"{site.database_name} has no account; `serve` prints the first link")
        account, path = issue_to_owner(user)
    purpose = f"Set the password of {account.username}" if account else "Create the admin's account"
    say(f"{purpose} with this one-time link: {last_address(site.folder) or site.address}{path}")


def _folder(data: Path | None, name: str = "workstation") -> Path:
    from platformdirs import user_data_path

    if data and re.match(r"(mysql|mariadb)[\w+]*:", str(data), re.IGNORECASE):
        raise UsageError("--data takes a folder; a URL goes in --database")
    os.umask(0o077)  # for all that this process and its children go on to write
    return (data or user_data_path("genunet", appauthor=False) / name).expanduser().resolve()


def _url(folder: Path, database: str | None) -> str | None:
    """None for SQLite, which a folder that has left it gets only when asked for by name."""
    from genunet.workstation.store import last_served

    if database == "":  # as from an unset variable in a script
        raise UsageError(f"--database is empty; give a URL, or {SQLITE}")
    if named := database or os.environ.get(URL_VARIABLE):
        return None if named.strip().lower() == SQLITE else named
    if (last := last_served.recall(folder)) not in (None, last_served.SQLITE):
        raise UsageError(
            f"{folder} was last served on {last}; give its URL in {URL_VARIABLE} or --database, "
            f"or pass --database {SQLITE} for the folder's own, which may be out of date"
        )
    return None


def _proxy_address(proxy: str | None, address: str | None) -> str | None:
    if address and not proxy:
        raise UsageError("--proxy-address needs --proxy")
    try:
        return address and str(ipaddress.ip_address(address))
    except ValueError:
        raise UsageError(f"--proxy-address must be an IP address, not {address}") from None


def _existing(data: Path | None, database: str | None) -> "Site":
    from genunet.workstation.folder import SQLITE_FILE
    from genunet.workstation.site import Site
    from genunet.workstation.store import last_served

    folder = _folder(data)
    site = Site(folder, url := _url(folder, database))
    if url and (last := last_served.recall(folder)) not in (None, last_served.name_of(url)):
        raise UsageError(
            f"{folder} was last served on {last}, not on {site.database_name}; correct "
            f"{URL_VARIABLE} or --database, or give --data another folder if you mean that one"
        )
    if not site.database_url and not (site.folder / SQLITE_FILE).exists():
        raise UsageError(f"{site.folder} holds no database; name yours with --data or --database")
    return site


@contextmanager
def _opened(site: "Site") -> Iterator[None]:
    from genunet.workstation.store.database import connected

    site.configure()
    with connected(site.database_url, site.folder):
        yield


def _contents(rows: Mapping[str, int]) -> str:
    tables = {
        "patient": "workstation_patient",
        "exam": "workstation_study",
        "user": "workstation_user",
    }
    return ", ".join(f"{rows[t]} {noun}{'' if rows[t] == 1 else 's'}" for noun, t in tables.items())
