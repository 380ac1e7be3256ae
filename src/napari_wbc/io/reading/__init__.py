"""Frames from images, stacks, videos and folders, with errors that name the file."""

from napari_wbc.io.reading.errors import (
    IncompleteVideoError,
    UnsupportedFormatError,
    naming_errors,
    silence_decoders,
)
from napari_wbc.io.reading.frames import read_frames, read_image
from napari_wbc.io.reading.listing import image_files, stem

__all__ = [
    "IncompleteVideoError",
    "UnsupportedFormatError",
    "image_files",
    "naming_errors",
    "read_frames",
    "read_image",
    "silence_decoders",
    "stem",
]
