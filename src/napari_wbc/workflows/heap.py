"""Giving freed memory back to the system, which glibc alone does not do for frames.

It keeps what each thread has freed in a heap for that thread. With frames made on one thread and
dropped on another, the unused memory passes a gigabyte within minutes.
"""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_between_threads() -> None:
    """Threads that start from now on use the heaps that there are."""
    if _GLIBC is not None:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)
