"""Keep two windows or processes from changing one stored thing at once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock

from napari_wbc.io.folders import create_folder, data_folder

# Longer than anyone takes to read a profile's crops again.
_TIMEOUT_S = 120


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Wait for, and hold, the lock of this name. Where none can be had, go on without."""
    with ExitStack() as stack:
        with suppress(OSError):
            create_folder(folder := data_folder() / ".locks")
            stack.enter_context(FileLock(folder / name, _TIMEOUT_S, mode=0o666))
        yield
