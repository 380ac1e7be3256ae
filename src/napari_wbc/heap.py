"""How much freed memory glibc keeps: enough for the next frame, and no more.

It keeps what each thread has freed in a heap for that thread. With frames made on one thread and
dropped on another, the unused memory passes a gigabyte within minutes.
"""

import ctypes
import platform
from functools import cache

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
# Just under the largest block that glibc adapts to.
_BLOCK_BYTES = 31 << 20


@cache
def keep_room_for_a_frame() -> None:
    """Getting a frame's scratch memory anew from the system takes a sixth of the frame's time.

    glibc keeps twice the largest block that has been freed. This one is never touched.
    """
    bytes(_BLOCK_BYTES)


def share_between_threads() -> None:
    """Threads that start from now on use the heaps that there are."""
    if _GLIBC is not None:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)
