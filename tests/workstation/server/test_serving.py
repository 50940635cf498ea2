"""The commands, as real processes."""

import json
import os
import re
import signal
import subprocess
from urllib.parse import urlsplit

import pytest
from servers import GENUNET, free_port, wait_for
from visitors import Visitor

from genunet.errors import UsageError
from genunet.workstation import folder
from genunet.workstation.intake.limits import MAX_REQUEST_BYTES
from genunet.workstation.site import Site
from genunet.workstation.store import last_served


def become_admin(visitor, printed):
    link = re.search(r"\S+/welcome#\S+", printed)[0]
    visitor.accept(link, username="chief", full_name="Test")
    return link


@pytest.fixture
def serve(tmp_path):
    """Starts a server under the most open umask. Gives its process and a reader of its output."""
    processes, log = [], tmp_path / "log"

    def start(*options, **environment):
        command = [*GENUNET, "serve", "--no-browser", *map(str, options)]
        with log.open("w") as output:
            streams = {"stdout": output, "stderr": output}
            process = subprocess.Popen(command, env=os.environ | environment, umask=0, **streams)
        processes.append(process)
        wait_for(lambda: "Serving at" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process, log.read_text

    yield start
    for process in processes:
        process.terminate()
        process.wait()


def run(*arguments):
    done = subprocess.run([*GENUNET, *map(str, arguments)], capture_output=True, text=True, umask=0)
    return done.returncode, done.stdout + done.stderr


def test_a_workstations_life(serve, tmp_path):
    data, port, copy = tmp_path / "data", free_port(), tmp_path / "copy.backup"
    process, printed = serve("--data", data, "--port", port)
    admin = Visitor(port)
    link = become_admin(admin, printed())
    assert not any(cookie["secure"] for cookie in admin.cookies.values())
    assert "Strict-Transport-Security" not in admin.ask("/account").headers

    large, too_large = bytes(2**21), {"Content-Length": MAX_REQUEST_BYTES + 1}
    refused = Visitor(port).ask("/sign-in", large)
    assert refused.status == 401 and "signed out" in json.loads(refused.text)["error"]
    assert Visitor(port).ask("/sign-in", iter([large])).status == 401  # in chunks
    assert admin.ask("/account", large).status == 403  # which is Django's answer
    assert admin.ask("/account", b"", **too_large).status == 413

    forged = Visitor(port, **{"X-Forwarded-For": "192.0.2.7"})
    forged.submit("/sign-in", username="chief", password="guess")
    assert "192.0.2.7" not in admin.ask("/audit").text

    running = f"genunet: the workstation in {data} is already running at http://127.0.0.1:{port}\n"
    assert run("serve", "--data", data, "--port", 0) == (2, running)
    busy = f"genunet: port {port} is in use; choose another with --port\n"
    assert run("serve", "--data", tmp_path / "other", "--port", port) == (2, busy)

    new_link = run("password-link", "--data", data)[1].split()[-1]
    Visitor(urlsplit(new_link).port).accept(new_link)
    assert admin.ask("/account").status == 302

    assert run("backup", copy, "--data", data)[0] == 0
    assert {"workstation.sqlite3-wal", folder.KEY} <= {path.name for path in data.iterdir()}
    assert not [path for path in (copy, data, *data.rglob("*")) if path.stat().st_mode & 0o077]

    process.send_signal(signal.SIGINT)
    assert process.wait() == 0 and printed().endswith("stops it)\nStopped.\n")
    assert printed().count(link) == 1
    assert not any(log.stat().st_size for log in data.glob("*-wal"))
    status, said = run("restore", copy, "--data", tmp_path / "other")
    assert status == 0 and said.startswith("Restored 0 patients, 0 exams, 1 user into")


def test_behind_a_proxy_on_a_database_that_restarts(serve, mariadb, tmp_path):
    port, proxy = free_port(), "https://Imaging.test/"
    options = ("--data", tmp_path / "data", "--port", port, "--proxy", proxy)
    process, printed = serve(*options, GENUNET_DATABASE=mariadb.new_database())
    forwarded = {"X-Forwarded-For": "198.51.100.1, 192.0.2.7"}
    admin = Visitor(port, Host="imaging.test", Origin="https://imaging.test", **forwarded)
    assert "https://imaging.test/welcome#" in printed()
    become_admin(admin, printed())
    assert all(cookie["secure"] and cookie["httponly"] for cookie in admin.cookies.values())
    trail = admin.ask("/audit")
    assert "from 192.0.2.7" in trail.text and "Strict-Transport-Security" in trail.headers

    mariadb.kill()
    try:
        away = [admin.ask("/account"), admin.ask("/account", bytes(2**17))]
    finally:
        mariadb.start()
    assert all(answer.status == 503 and "database" in answer.text for answer in away)
    assert printed().count("the database is unavailable") == 1 and "File" not in printed()
    assert {admin.ask("/account").status for _ in range(30)} == {200}  # more than its threads
    process.terminate()
    assert process.wait() == 0


def test_a_move_to_mariadb_while_sqlite_is_served(serve, mariadb, tmp_path):
    data, port, copy = tmp_path / "data", free_port(), tmp_path / "copy.backup"
    url = mariadb.new_database()
    process, printed = serve("--data", data, "--port", port)
    become_admin(Visitor(port), printed())
    assert run("backup", copy, "--data", data)[0] == 0
    assert run("restore", copy, "--data", data, "--database", url)[0] == 0
    process.terminate()
    process.wait()

    serve("--data", data, "--port", port, GENUNET_DATABASE=url)
    assert "stop it" in run("restore", copy, "--data", data, "--database", url)[1]
    assert "--database sqlite" in run("backup", copy, "--data", data)[1]
    assert "sqlite3" in run("backup", copy, "--data", data, "--database", "SQLite")[1]


def test_a_folder_takes_no_other_database_unasked(command, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "umask", lambda _: 0)
    monkeypatch.delenv("GENUNET_DATABASE", raising=False)
    last_served.remember(tmp_path, "mysql://someone:secret@127.0.0.1:1/new")
    assert not re.search("someone|secret", (tmp_path / folder.LAST_DATABASE).read_text())
    assert last_served.recall(tmp_path) == last_served.name_of("mariadb://other@LOCALHOST:1/new")
    (file := tmp_path / "copy.backup").touch()
    old = ("--database", "mysql://someone@127.0.0.1:1/old")
    for call in (
        *(["serve"], ["restore", file], ["backup", file], ["password-link"]),
        *(["backup", file, *old], ["password-link", *old]),
    ):
        status, _, complaint = command(*call, "--data", tmp_path)
        assert status == 2 and "last served on the database new on localhost:1" in complaint


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--host 0.0.0.0", "--proxy https://NAME"),
        ("--proxy http://imaging.test", "must read https://"),
        ("--proxy https://imaging.test/path", "no path"),
        ("--proxy-address 192.0.2.1", "needs --proxy"),
        ("--proxy https://imaging.test --proxy-address *", "IP address"),
        ("--demo --database mysql://user:secret@127.0.0.1/real", "takes no --database"),
        ("--data mysql://user:secret@127.0.0.1/real", "goes in --database"),
        ("--model nowhere", "nowhere"),
    ],
)
def test_an_unsafe_or_wrong_call_is_refused(command, monkeypatch, tmp_path, options, cause):
    monkeypatch.setattr(os, "umask", lambda _: 0)
    status, _, complaint = command("serve", "--data", tmp_path / "data", *options.split())
    assert status == 2 and cause in complaint and complaint.count("\n") == 1
    assert not (tmp_path / "data").exists()


def test_the_demo_stays_out_of_a_real_workstation(tmp_path):
    for to_demo in (True, True, False):
        folder.dedicate(tmp_path, to_demo)
        folder.secret_key(tmp_path)
    with pytest.raises(UsageError, match="real workstation"):
        folder.dedicate(tmp_path, True)


def test_a_folder_with_other_files_keeps_its_permissions(tmp_path):
    paths = [tmp_path, tmp_path / "notes.txt", tmp_path / "workstation.sqlite3"]
    for path in paths:
        path.touch()
        path.chmod(0o755)
    folder.make_private(tmp_path)
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o755, 0o755, 0o700]
    with pytest.raises(UsageError, match="cannot write"):
        folder.make_private(paths[1])


def test_two_workstations_name_their_cookies_apart(tmp_path):
    first, second = (Site(tmp_path)._web_settings(key) for key in ("one key", "another"))
    assert all(first[f"{k}_COOKIE_NAME"] != second[f"{k}_COOKIE_NAME"] for k in ("SESSION", "CSRF"))
