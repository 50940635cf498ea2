"""From a database's URL to Django's settings for it."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

SQLITE_FILE = "workstation.sqlite3"


def connection_settings(url: str | None, folder: Path) -> dict[str, Any]:
    return _mysql(url) if url else _sqlite(folder / SQLITE_FILE)


def _sqlite(path: Path) -> dict[str, Any]:
    pragmas = ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",  # a reader that turns writer would fail, not wait
            "timeout": 60,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }


def _mysql(url: str) -> dict[str, Any]:
    import pymysql

    pymysql.install_as_MySQLdb()
    parts = urlsplit(url)
    return {
        "ENGINE": "django.db.backends.mysql",
        "NAME": unquote(parts.path.strip("/")),
        "HOST": parts.hostname,
        "PORT": parts.port or 3306,
        "USER": unquote(parts.username or ""),
        "PASSWORD": unquote(parts.password or ""),
        "OPTIONS": {"charset": "utf8mb4", "sql_mode": "STRICT_ALL_TABLES"},
    }
