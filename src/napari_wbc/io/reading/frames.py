"""From a path to its frames, through the decoder that suits each file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from napari_wbc.io.reading.errors import naming_errors
from napari_wbc.io.reading.listing import is_foreign, is_video, slide_files
from napari_wbc.pixels import check_colored
from napari_wbc.types import RGB, Frame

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


def read_frames(
    path: str | os.PathLike[str], *, on_error: Callable[[Exception], object] | None = None
) -> Iterator[Frame]:
    """Read an image, a stack, a video, or a folder of those, one frame at a time.

    Frames carry the pixel size from OME, ImageJ or Micro-Manager metadata. A folder's videos come
    after its images, as one film.

    Raises OSError for a file that cannot be read, and ValueError for a grey or too large image or
    an empty folder. With `on_error`, a file's error goes there, and the next file is read.
    """
    path = Path(path)
    files = slide_files(path) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{path}: The folder holds no JPEG, PNG, TIFF, BMP or WebP, and no video.")
    film_s = 0.0
    for file in files:
        start_s = film_s
        try:
            for frame in _file_frames(file):
                if frame.time_s is None:
                    yield frame
                else:
                    film_s = start_s + frame.time_s
                    yield replace(frame, time_s=film_s)
        except (OSError, ValueError) as error:
            if on_error is None:
                raise
            on_error(error)


def _file_frames(path: Path) -> Iterator[Frame]:
    # Imported here, so that importing the package does not load the decoders.
    from napari_wbc.io.reading.pictures import picture_frames
    from napari_wbc.io.reading.tiff import tiff_frames
    from napari_wbc.io.reading.video import video_frames

    with naming_errors(path):
        with path.open("rb") as file:
            start = file.read(2)
        if not start:
            raise EOFError("it is empty")
        # Most raw formats begin as a TIFF too, of which we would read only the preview.
        is_tiff = start in TIFF_BYTE_ORDERS and not is_foreign(path)
        if is_video(path) and not is_tiff:
            yield from video_frames(path)
            return
        for frame in tiff_frames(path) if is_tiff else picture_frames(path):
            check_colored(frame.rgb)
            yield frame
