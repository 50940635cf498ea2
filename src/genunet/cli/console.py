"""What the commands show. Users' text is printed as text, never as markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from genunet.evaluation.text import printable

PLAIN_PROGRESS_SECONDS = 10


def say(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n", flush=True)


def complain(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each item ends: a bar on a terminal, a few lines in a log."""
    if total > 1 and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns,
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        ) as bar:
            task = bar.add_task(description, total=total)
            yield lambda: bar.advance(task)
        return
    done, shown = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, shown
        done += 1
        if time.monotonic() - shown > PLAIN_PROGRESS_SECONDS:
            shown = time.monotonic()
            complain(f"{description}: {done} of {total}")

    yield advance
