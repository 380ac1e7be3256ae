"""One sentence for a file that cannot be read, in place of what its decoder says."""

import errno
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import cv2

from napari_wbc.pixels import UnfitImageError


class UnsupportedFormatError(OSError):
    """The file may be whole, but is in a format that we do not read."""

    @classmethod
    def named(cls, files: str) -> Self:
        return cls(errno.EINVAL, f"{files} cannot be read; save it as TIFF, PNG or JPEG")


class IncompleteVideoError(OSError):
    """A video has given all the frames that it still holds, and lacks others."""


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into a ValueError or OSError that names it."""
    try:
        yield
    except UnfitImageError as error:
        raise ValueError(f"{path}: {error}") from None
    except MemoryError:
        raise OSError(f"{path}: There is not enough memory to read it.") from None
    except Exception as error:  # Each decoder has exceptions of its own.
        if isinstance(error, OSError) and error.strerror:
            # PyAV's kinds of OSError take other arguments.
            kind = OSError if type(error).__module__.startswith("av.") else type(error)
            raise kind(f"{path}: {error.strerror}.") from error
        raise OSError(f"{path}: The file is damaged or is not an image ({error}).") from error


def silence_decoders() -> None:
    """For a process of our own: we name a damaged file ourselves, in one sentence."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="PIL")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
