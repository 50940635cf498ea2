"""Keeping a library from importing an optional part of itself."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unimportable(module: str) -> Iterator[None]:
    """Within the block the module seems absent, unless it is loaded already."""
    hidden = sys.modules.setdefault(module, None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[module]
