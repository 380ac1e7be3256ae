"""From a path to its frames, through the decoder that suits each file."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from napari_wbc.io.reading import formats
from napari_wbc.io.reading.errors import UnsupportedFormatError, naming_errors
from napari_wbc.io.reading.listing import LEFT_OUT, Entry, Kind, search_folder
from napari_wbc.pixels import check_colored
from napari_wbc.types import RGB, Frame

_log = logging.getLogger(__name__)


def read_image(path: str | os.PathLike[str]) -> RGB:
    """Read a file of one image as (rows, cols, 3) uint8, the right way up.

    Raises OSError if the file cannot be read, and ValueError if it is grey, too large or a stack.
    """
    first, *others = islice(_file_frames(Path(path)), 2)
    if others:
        raise ValueError(f"{path}: The file holds several images, where one is needed.")
    return first.rgb


def read_frames(
    path: str | os.PathLike[str], *, on_error: Callable[[Exception], object] | None = None
) -> Iterator[Frame]:
    """Read an image, a stack, a video, or a folder of those, one frame at a time.

    Frames carry the pixel size from the file's metadata. A folder is read with its subfolders,
    and its videos come after all its images, as one film. Files that are no part of the slide,
    such as notes, are logged.

    Raises OSError for a file that cannot be read, and ValueError for a grey or too large image or
    an empty folder. A video that is cut short gives its frames first. With `on_error`, a file's
    error goes there, and the next file is read.
    """

    def failed(_: Path, error: Exception) -> None:
        if on_error is None:
            raise error
        on_error(error)

    parts, left_out = slide_parts(Path(path))
    for entry in left_out:
        _log.info("%s: %s", entry.path, LEFT_OUT[entry.kind])
    for _, frame in slide_frames(parts, failed):
        yield frame


def slide_parts(path: Path) -> tuple[list[Entry], list[Entry]]:
    """What is to be read as one slide, in order, and what is no part of it.

    Raises ValueError for a folder with nothing to read.
    """
    if not path.is_dir():
        return [Entry(path, Kind.IMAGE)], []
    entries = search_folder(path)
    if all(entry.kind in LEFT_OUT for entry in entries):
        # With the originals elsewhere, a batch's OME-TIFFs are the slide.
        entries = [
            replace(entry, kind=Kind.IMAGE) if entry.path.name.endswith(".ome.tif") else entry
            for entry in entries
        ]
    if not (parts := [entry for entry in entries if entry.kind not in LEFT_OUT]):
        raise ValueError(f"{path}: The folder holds no image and no video.")
    parts.sort(key=lambda entry: entry.kind is Kind.VIDEO)
    return parts, [entry for entry in entries if entry.kind in LEFT_OUT]


def slide_frames(
    parts: Iterable[Entry], on_error: Callable[[Path, Exception], object]
) -> Iterator[tuple[Path, Frame]]:
    """Each frame with its file. A video's times go on from those of the one before."""
    film_s = 0.0
    for part in parts:
        start_s = film_s
        try:
            if part.error:
                raise part.error
            for frame in _file_frames(part.path):
                if frame.time_s is None:
                    yield part.path, frame
                else:
                    film_s = start_s + frame.time_s
                    yield part.path, replace(frame, time_s=film_s)
        except (OSError, ValueError) as error:
            on_error(part.path, error)


def _file_frames(path: Path) -> Iterator[Frame]:
    # Imported here, so that importing the package does not load the decoders.
    from napari_wbc.io.reading.pictures import picture_frames
    from napari_wbc.io.reading.tiff import tiff_frames

    with naming_errors(path):
        name = formats.file_format(path)
        if name is None:
            raise OSError("it is no JPEG, PNG, TIFF, HEIC, BMP, WebP or GIF")
        if name not in formats.READABLE_FORMATS:
            raise UnsupportedFormatError.named(f"{name} files")
        if name == formats.VIDEO:
            from napari_wbc.io.reading.video import video_frames

            yield from video_frames(path)
            return
        for frame in tiff_frames(path) if name == formats.TIFF else picture_frames(path, name):
            check_colored(frame.rgb)
            yield frame
