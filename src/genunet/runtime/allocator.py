"""Trading memory against page faults, where the C library is glibc."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -3, -4, -8


def keep_freed_pages() -> None:
    """Faulting a training step's tensors in again costs as much as its convolutions."""
    _set(M_MMAP_MAX, 0)
    _set(M_TRIM_THRESHOLD, 2**31 - 1)


def return_large_blocks() -> None:
    """Volumes of many sizes would otherwise leave a heap that grows over a cohort."""
    _set(M_MMAP_THRESHOLD, 2**23)
    _set(M_TRIM_THRESHOLD, 2**26)  # small blocks are kept, or each would be faulted in again
    _set(M_ARENA_MAX, 1)  # so that threads reuse what others have freed


def _set(parameter: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(parameter, value)
