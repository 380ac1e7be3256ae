"""Frames from images, stacks, videos and folders, with errors that name the file."""

import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2

from napari_wbc.pixels import UnfitImageError, check_colored
from napari_wbc.types import RGB, Frame

IMAGE_SUFFIXES = frozenset({".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm", ".wmv"})

TIFF_BYTE_ORDERS = (b"II", b"MM")
"""A TIFF starts with one of these, whatever it is called."""


def read_image(path: str | os.PathLike[str]) -> RGB:
    """Read a file of one image as (rows, cols, 3) uint8, the right way up.

    Raises OSError if the file cannot be read, and ValueError if it is grey, too large or a stack.
    """
    first, *others = islice(_file_frames(Path(path)), 2)
    if others:
        raise ValueError(f"{path}: The file holds several images, where one is needed.")
    return first.rgb


def read_frames(path: str | os.PathLike[str]) -> Iterator[Frame]:
    """Read an image, stack, video or folder of images, one frame at a time.

    Frames carry the pixel size from OME, ImageJ or Micro-Manager metadata. Raises OSError for a
    file that cannot be read, and ValueError for a grey or too large image or an empty folder.
    """
    path = Path(path)
    files = image_files(path) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{path}: The folder holds no JPEG, PNG, TIFF, BMP or WebP image.")
    for file in files:
        yield from _file_frames(file)


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, as a file manager sorts them: 2 before 10, none hidden."""
    with naming_errors(Path(folder)):
        files = [
            path
            for path in Path(folder).iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES
            and not path.name.startswith(".")
            and not path.is_dir()
        ]
    return sorted(files, key=_natural_order)


def stem(path: Path) -> str:
    """A file's name without its ending, of which an OME-TIFF's has two parts."""
    return re.sub(r"(?i)(?<=.)\.ome$", "", path.stem)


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
            raise type(error)(f"{path}: {error.strerror}.") from error
        raise OSError(f"{path}: The file is damaged or is not an image ({error}).") from error


def silence_decoders() -> None:
    """For a process of our own: we name a damaged file ourselves, in one sentence."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="PIL")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "0")


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _file_frames(path: Path) -> Iterator[Frame]:
    # Imported here, so that importing the package does not load the decoders.
    from napari_wbc.io.pictures import picture_frames
    from napari_wbc.io.tiff import tiff_frames
    from napari_wbc.io.video import video_frames

    with naming_errors(path):
        with path.open("rb") as file:
            start = file.read(2)
        if not start:
            raise EOFError("it is empty")
        if start not in TIFF_BYTE_ORDERS and path.suffix.lower() in VIDEO_SUFFIXES:
            yield from video_frames(path)
            return
        for frame in tiff_frames(path) if start in TIFF_BYTE_ORDERS else picture_frames(path):
            check_colored(frame.rgb)
            yield frame
