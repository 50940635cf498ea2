"""From a database's URL to Django's settings for it, and to a connection or a clear refusal."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pymysql
from django.db import Error, InterfaceError, OperationalError, connection
from pymysql.constants import CR, ER

from genunet.errors import GenunetError, UsageError
from genunet.workstation.folder import SQLITE_FILE
from genunet.workstation.store.address import Address, is_loopback, read_url

OUTAGE = (OperationalError, InterfaceError)
CONNECT_SECONDS = 5
ANSWER_SECONDS = 300
TLS_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")
REASONS = {
    ER.ACCESS_DENIED_ERROR: "the user name or password is wrong (write a % in it as %25)",
    ER.DBACCESS_DENIED_ERROR: "it does not exist, or this user has no rights to it",
    ER.BAD_DB_ERROR: "it does not exist; make it with CREATE DATABASE",
    CR.CR_SERVER_LOST: "what listens there does not answer as MySQL or MariaDB does",
    CR.CR_SSL_CONNECTION_ERROR: (
        "the server offers no TLS; turn that on, or end the URL with ?ssl-mode=disabled "
        "to send patient data unencrypted"
    ),
}


def connection_settings(url: str | None, folder: Path) -> dict[str, Any]:
    engine = _mysql(read_url(url)) if url else _sqlite(folder / SQLITE_FILE)
    return engine | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def describe(url: str | None, folder: Path) -> str:
    return str(read_url(url)) if url else f"the database {folder / SQLITE_FILE}"


@contextmanager
def connected(url: str | None, folder: Path) -> Iterator[None]:
    """Tell any fault of the database within the block in one line."""
    name = describe(url, folder)
    if url:
        _knock(name)
    try:
        yield
    except (Error, pymysql.Error) as error:
        raise GenunetError(f"{name} failed: {_said(error)}") from None
    finally:
        connection.close()


def _knock(name: str) -> None:
    """With little patience, since a port of some other service may never answer."""
    try:
        parameters = connection.get_connection_params() | {"read_timeout": CONNECT_SECONDS}
        pymysql.connect(**parameters).close()
    except (pymysql.Error, OSError, RuntimeError, UnicodeError) as error:
        reason = REASONS.get(error.args[0]) if isinstance(error, pymysql.Error) else None
        cause = getattr(error, "original_exception", None)  # of the socket, or of TLS
        if isinstance(cause, OSError):
            reason = f"cannot connect: {cause.strerror or cause}"
        raise UsageError(f"cannot use {name}: {reason or _said(error)}") from None


def _said(error: Exception) -> str:
    return str(error.args[-1]) if error.args else type(error).__name__


def _sqlite(path: Path) -> dict[str, Any]:
    durable = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON")
    forgetful = ("secure_delete=ON", "journal_size_limit=0")  # of what was deleted
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",  # a reader that turns writer would fail, not wait
            "timeout": 60,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in durable + forgetful),
        },
    }


def _mysql(address: Address) -> dict[str, Any]:
    pymysql.install_as_MySQLdb()
    return {
        "ENGINE": "django.db.backends.mysql",
        "NAME": address.name,
        "HOST": address.host,
        "PORT": address.port,
        "USER": address.user,
        "PASSWORD": address.password.encode(errors="surrogateescape"),  # else sent as Latin-1
        "OPTIONS": {
            "charset": "utf8mb4",
            "sql_mode": "STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION",
            "init_command": "SET default_storage_engine=InnoDB",
            "unix_socket": address.options.get("socket"),
            "connect_timeout": CONNECT_SECONDS,
            "read_timeout": ANSWER_SECONDS,
            "write_timeout": ANSWER_SECONDS,
            **_tls(address),
        },
    }


def _tls(address: Address) -> dict[str, Any]:
    mode = _tls_mode(address)
    if mode in ("disabled", "preferred"):
        return {"ssl_disabled": mode == "disabled"}
    options = address.options
    try:
        context = ssl.create_default_context(cafile=_file(options.get("ssl_ca")))
        if certificate := _file(options.get("ssl_cert")):
            context.load_cert_chain(certificate, _file(options.get("ssl_key")))
    except OSError as error:
        raise UsageError(
            f"the ssl-ca, ssl-cert or ssl-key file cannot be read: {error.strerror}"
        ) from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which MySQL's own certificates fail
    context.check_hostname = mode == "verify_identity"
    if mode == "required" and "ssl_ca" not in options:
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}


def _tls_mode(address: Address) -> str:
    options = address.options
    if "ssl_ca" in options:
        usual = "verify_identity"
    elif "ssl_cert" in options or not (is_loopback(address.host) or "socket" in options):
        usual = "required"
    else:
        usual = "preferred"
    mode = options.get("ssl_mode", usual).lower().replace("-", "_")
    if mode not in TLS_MODES:
        raise UsageError(f"ssl-mode must be one of {', '.join(TLS_MODES)}")
    return mode


def _file(name: str | None) -> Path | None:
    return Path(name).expanduser() if name else None
