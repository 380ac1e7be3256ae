"""Which of a folder's files show a slide, and in what order."""

import os
import re
from pathlib import Path

from napari_wbc.io.reading.errors import naming_errors

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".btf", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
)
FOREIGN_SUFFIXES = frozenset(
    {".avif", ".heic", ".heif", ".jp2"}
    | {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
    | {".czi", ".lif", ".nd2", ".oir", ".vsi", ".zvi"}
)
"""Phones', cameras' and microscopes' own formats. We cannot read them, but must not hide them."""


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, as a file manager sorts them: 2 before 10, none hidden."""
    return [path for path in slide_files(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


def slide_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images, the files of a foreign format, and then the videos.

    A raw file or a phone's clip that has an image of its own name is that image over again.
    """
    with naming_errors(Path(folder)):
        shown = [path for path in Path(folder).iterdir() if not path.name.startswith(".")]
        images, foreign, videos = (
            sorted((p for p in shown if p.suffix.lower() in suffixes and not p.is_dir()), key=_rank)
            for suffixes in (IMAGE_SUFFIXES, FOREIGN_SUFFIXES, VIDEO_SUFFIXES)
        )
    stems = {stem(path).casefold() for path in images} if foreign or videos else set()
    return images + [path for path in foreign + videos if path.stem.casefold() not in stems]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_foreign(path: Path) -> bool:
    return path.suffix.lower() in FOREIGN_SUFFIXES


def stem(path: Path) -> str:
    """A file's name without its ending, of which an OME-TIFF's has two parts."""
    return re.sub(r"(?i)(?<=.)\.ome$", "", path.stem)


def _rank(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
