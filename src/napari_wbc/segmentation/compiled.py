"""Numba, for the few loops that no library call does."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile at the first call, keep the result on disk, and let other threads run meanwhile."""
    return cast(
        "F", numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function)
    )
