"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from napari_wbc.io.folders import create_folder


class _UnwritableError(OSError):
    pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which becomes `path` only if the block ends well."""
    create_folder(path.parent)
    # Not through tempfile, whose files and folders keep colleagues out even once they are moved.
    draft = path.with_name(f".napari-wbc-{uuid4().hex}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # Or a power cut could leave an empty file for the old one.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, for a file that the user asked for: any OSError is a sentence that names it."""
    try:
        with replacing(path) as draft:
            yield draft
    except _UnwritableError:  # Another file of the same set has been named already.
        raise
    except OSError as error:
        cause = error.strerror or error
        raise _UnwritableError(f"{path}: It cannot be written ({cause}).") from error
