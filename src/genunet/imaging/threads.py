"""Working on an exam's sequences side by side. NumPy, SciPy and the unpackers release the GIL."""

import math
import os
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_one_by_one = False


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def work_one_by_one() -> None:
    """From now on: for a process whose neighbors keep the other cores busy."""
    global _one_by_one
    _one_by_one = True


def side_by_side(work: Callable[[Key], Value], keys: Collection[Key]) -> dict[Key, Value]:
    """Each key's result, in the keys' order. Of several errors, the first key's is raised."""
    if _one_by_one or len(keys) < 2 or usable_cores() == 1:
        return {key: work(key) for key in keys}
    rounds = max(len(keys) // usable_cores(), 1)  # none of them leaves a core idle
    with ThreadPoolExecutor(math.ceil(len(keys) / rounds)) as threads:
        return dict(zip(keys, threads.map(work, keys), strict=True))
