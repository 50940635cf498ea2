"""The `genunet` command, but a thread halts right after a chosen SQL statement.

So a test can kill a process in the middle of a transaction, every time. The worker imports this
file too. The wire is a file in the working folder, which holds a regular expression.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from django.db.backends.signals import connection_created

WIRE, HALTED = "wire", "halted"


def watch(execute, statement, *arguments):
    result = execute(statement, *arguments)
    halted = Path(f"{HALTED}-{os.getpid()}")
    with suppress(FileNotFoundError):
        if re.match(Path(WIRE).read_text(), statement):
            Path(WIRE).rename(halted)
            while halted.exists():
                time.sleep(0.02)
    return result


def attach(connection, **_):
    connection.execute_wrappers[:] = [watch]


if __name__ in ("__main__", "__mp_main__"):
    connection_created.connect(attach)
if __name__ == "__main__":
    from genunet.cli import main

    main()
