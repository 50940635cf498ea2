import socket
import string
from urllib.parse import quote

import pytest
from hypothesis import given, settings, strategies
from servers import free_port

from genunet.errors import UsageError
from genunet.workstation.store import database, schema
from genunet.workstation.store.address import read_url

PASSWORD = "p@ss/wö#rd?:100%密"


@settings(derandomize=True, deadline=None, database=None)
@given(strategies.text(string.punctuation + "ab é密", max_size=12))
def test_a_password_may_be_encoded_or_plain(password):
    for typed in {quote(password, safe=""), password.replace("%", "%25")}:
        address = read_url(f"mysql://me@ward:{typed}@db.test:3307/scans?ssl-ca=/a@b/ca.pem")
        assert (address.user, address.password) == ("me@ward", password)
        assert (address.server, address.name) == ("db.test:3307", "scans")
        assert address.options == {"ssl_ca": "/a@b/ca.pem"}


@pytest.mark.parametrize(
    ("url", "server", "password"),
    [
        (" MariaDB://u@[::1]/scans/\n", "[::1]:3306", ""),
        ("mysql+pymysql://u:50%ab@db_1/scans?charset=utf8mb4", "db_1:3306", "50%ab"),
        ("mysql://u:12/34@db/scans", "db:3306", "12/34"),
    ],
)
def test_urls_as_users_write_them(url, server, password):
    address = read_url(url)
    assert (address.server, address.password, address.name) == (server, password, "scans")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("", "must read"),
        ("@db", "must read"),
        ("@db:99999/scans", "must read"),
        ("@db/scans?secret=1", "only these options"),
        ("@db/scans?ssl-mode=secret", "ssl-mode must be"),
        ("@db/scans?ssl-ca=secret.pem", "cannot be read"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(tmp_path, rest, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        database.connection_settings(f"mysql://u:secret{rest}", tmp_path)
    assert "secret" not in str(refusal.value)


def test_only_this_computer_is_reached_without_tls(tmp_path):
    def options(place):
        return database.connection_settings(f"mysql://u@{place}", tmp_path)["OPTIONS"]

    assert "ssl" in options("db.test/scans") and "ssl" not in options("localhost/scans")
    assert options("db.test/scans?SSL_MODE=Verify-Identity")["ssl"].check_hostname
    assert options("db.test/scans?sslmode=disabled")["ssl_disabled"]


def test_each_failure_to_connect_names_its_cause(blank, connect, mariadb, tmp_path, monkeypatch):
    name = blank("mariadb").rpartition("/")[2]
    for host in ("localhost", "127.0.0.1"):
        schema.run(f"GRANT ALL ON {name}.* TO owner@'{host}' IDENTIFIED BY '{PASSWORD}'")
    server = f"127.0.0.1:{mariadb.port}"
    connect(url := f"mysql://owner:{PASSWORD}@{server}/{name}")
    with database.connected(url, tmp_path):
        assert schema.run("SELECT DATABASE()") == [(name,)]

    monkeypatch.setattr(database, "CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url, cause in {
            f"owner:p@ss@{server}/{name}": "password is wrong",
            f"owner:{PASSWORD}@{server}/other": "no rights",
            f"root@{server}/other": "CREATE DATABASE",
            f"owner:{PASSWORD}@{server}/{name}?ssl-mode=required": "offers no TLS",
            f"owner:{PASSWORD}@127.0.0.1:{free_port()}/{name}": "Connection refused",
            f"owner:{PASSWORD}@127.0.0.1:{silent.getsockname()[1]}/{name}": "does not answer",
        }.items():
            connect(url := f"mysql://{url}")
            with (
                pytest.raises(UsageError, match=cause) as refusal,
                database.connected(url, tmp_path),
            ):
                pass
            assert "p@ss" not in str(refusal.value)
