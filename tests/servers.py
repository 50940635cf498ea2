"""Real servers on loopback, for the workstation's tests and benchmark."""

import getpass
import os
import shutil
import socket
import subprocess
import time
import uuid

import pymysql

SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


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
        with self._connect() as connection:
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return f"mysql://root@127.0.0.1:{self.port}/{name}"

    def _connect(self):
        try:
            return pymysql.connect(host="127.0.0.1", port=self.port, user="root")
        except pymysql.OperationalError:
            return None
