"""Real servers on loopback, for the workstation's tests and benchmark."""

import getpass
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil
import pymysql
from django.db import connection, connections

from genunet.workstation.store.database import connection_settings

SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
GENUNET = (sys.executable, "-m", "genunet")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def use_database(url, folder):
    """Point this process's models at another database."""
    connection.close()
    del connections["default"]
    connections.settings.update(
        connections.configure_settings({"default": connection_settings(url, folder)})
    )


class Workstation:
    """A `genunet serve` process. Each start has the same folder, database and port."""

    def __init__(self, folder, database_url=None, program=GENUNET):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data, self.log = folder, folder / "data", folder / "log"
        self.database_url, self.program, self.port = database_url, program, free_port()
        self.url, self.process = f"http://127.0.0.1:{self.port}", None

    def launch(self):
        options = ["--no-browser", "--data", self.data, "--port", str(self.port)]
        environment = os.environ | {"GENUNET_DATABASE": self.database_url or ""}
        with self.log.open("w") as log:
            command, streams = [*self.program, "serve", *options], {"stdout": log, "stderr": log}
            self.process = psutil.Popen(command, cwd=self.folder, env=environment, **streams)

    def start(self):
        self.launch()
        wait_for(lambda: "Serving at" in self.printed or self.process.poll() is not None)
        assert self.process.poll() is None, self.printed
        return self

    @property
    def printed(self):
        return self.log.read_text()

    @property
    def link(self):
        return re.search(r"\S+/welcome#\S+", self.printed)[0]

    def kill(self):
        """The server alone. Its children must end by themselves."""
        children = self.process.children(recursive=True)
        self.process.kill()
        self.process.wait()
        wait_for(lambda: not any(map(_is_alive, children)), 30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.kill()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class MariaDb:
    """A private server with default limits."""

    program = shutil.which("mariadbd", path=SEARCH_PATH)

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.options = [
            "--no-defaults",
            f"--datadir={folder / 'db'}",
            f"--user={getpass.getuser()}",
        ]
        subprocess.run(
            ["mariadb-install-db", *self.options, "--auth-root-authentication-method=normal"],
            check=True,
            capture_output=True,
        )
        self.start()

    def start(self):
        address = ["--bind-address=127.0.0.1", f"--port={self.port}", "--socket=s.sock"]
        self.process = subprocess.Popen(
            [self.program, *self.options, *address], stderr=subprocess.DEVNULL
        )
        wait_for(self._connect).close()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def new_database(self):
        """The URL of an empty one."""
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as session:
            session.cursor().execute(f"CREATE DATABASE {name}")
        return f"mysql://root@127.0.0.1:{self.port}/{name}"

    def _connect(self):
        try:
            return pymysql.connect(host="127.0.0.1", port=self.port, user="root")
        except pymysql.OperationalError:
            return None
