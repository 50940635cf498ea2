import tempfile
from pathlib import Path

import pytest
from django.db import ConnectionHandler, connection, connections

from genunet.workstation.store.database import connection_settings


@pytest.fixture
def connect(tmp_path):
    """Points this thread at a URL or, given None, at a new SQLite file."""

    def to(url):
        settings = connection_settings(url, Path(tempfile.mkdtemp(dir=tmp_path)))
        connection.close()
        connections["default"] = ConnectionHandler({"default": settings})["default"]

    yield to
    connection.close()


@pytest.fixture
def blank(request, connect):
    """Connects to a new database of a kind, with no tables. Gives its URL."""

    def make(kind):
        url = request.getfixturevalue("mariadb").new_database() if kind == "mariadb" else None
        connect(url)
        return url

    return make
