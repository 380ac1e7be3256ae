"""Which of a folder's files show a slide, in what order, and what the others are."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from napari_wbc.io.reading import formats
from napari_wbc.io.reading.errors import naming_errors

RECEIPTS_FOLDER = ".napari-wbc"
"""Beside a batch's results. Each JSON file in it has their names as the keys of its `marks`."""

_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "@eadir", "__macosx", "$recycle.bin"}


class Kind(Enum):
    """What an entry of a folder is, in the order of reading."""

    IMAGE = auto()
    FOREIGN = auto()
    """In a format that may hold fields, but that cannot be read."""
    VIDEO = auto()
    FOLDER = auto()
    RAW_COPY = auto()
    """A camera's raw file, beside an image of the same name."""
    RESULT = auto()
    """Written by a batch."""
    OTHER = auto()


LEFT_OUT = {
    Kind.RAW_COPY: "A raw copy of the image of the same name.",
    Kind.RESULT: "A result of napari-wbc segment.",
    Kind.OTHER: "Not an image or a video.",
}
"""Why a file of such a kind is no part of a slide."""


@dataclass(frozen=True)
class Entry:
    path: Path
    kind: Kind
    error: OSError | None = None
    """Why a folder cannot be listed."""


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, as a file manager sorts them: 2 before 10, none hidden."""
    return [entry.path for entry in list_folder(Path(folder)) if entry.kind is Kind.IMAGE]


def list_folder(folder: Path) -> list[Entry]:
    """What is directly in a folder, by the names alone, less the system's and hidden files."""
    with naming_errors(folder), os.scandir(folder) as found:
        kinds = {
            folder / each.name: Kind.FOLDER if each.is_dir() else _kind_by_suffix(each.name)
            for each in found
            if not each.name.startswith(".") and each.name.lower() not in _SYSTEM_NAMES
        }
    return [Entry(path, kinds[path]) for path in sorted(kinds, key=_rank)]


def search_folder(folder: Path) -> list[Entry]:
    """Every file to any depth, a folder's own first, and each folder that cannot be listed."""
    return list(_search(folder, seen=set()))


def has_image_of_its_name(entries: list[Entry]) -> set[Path]:
    """The files of a foreign format that lie beside an image of the same name."""
    foreign = [entry.path for entry in entries if entry.kind is Kind.FOREIGN]
    stems = {stem(e.path).casefold() for e in entries if foreign and e.kind is Kind.IMAGE}
    return {path for path in foreign if path.stem.casefold() in stems}


def stem(path: Path) -> str:
    """A file's name without its ending, of which an OME-TIFF's has two parts."""
    return re.sub(r"(?i)(?<=.)\.ome$", "", path.stem)


def _search(folder: Path, seen: set[str]) -> Iterator[Entry]:
    seen.add(os.path.realpath(folder))
    try:
        entries = list_folder(folder)
    except OSError as error:
        yield Entry(folder, Kind.FOLDER, error)
        return
    results, twins = _result_names(folder), has_image_of_its_name(entries)
    files = []
    for entry in entries:
        path, kind = entry.path, entry.kind
        if path.name in results:
            kind = Kind.RESULT
        elif path in twins and path.suffix.lower() in formats.RAW_SUFFIXES:
            kind = Kind.RAW_COPY
        elif kind is Kind.OTHER:
            kind = _kind_by_content(path)
        if kind is not Kind.FOLDER:
            files.append(Entry(path, kind))
    yield from sorted(files, key=lambda entry: entry.kind.value)
    for entry in entries:
        if entry.kind is Kind.FOLDER and not _was_searched(entry.path, seen):
            yield from _search(entry.path, seen)


def _was_searched(folder: Path, seen: set[str]) -> bool:
    """Or is a link to a folder above, which would lead to other slides and back here."""
    real = Path(os.path.realpath(folder))
    return str(real) in seen or Path(os.path.realpath(folder.parent)).is_relative_to(real)


def _kind_by_suffix(name: str) -> Kind:
    suffix = Path(name).suffix.lower()
    if suffix in formats.IMAGE_SUFFIXES:
        return Kind.IMAGE
    if suffix in formats.VIDEO_SUFFIXES:
        return Kind.VIDEO
    return Kind.FOREIGN if suffix in formats.FOREIGN_SUFFIXES else Kind.OTHER


def _kind_by_content(path: Path) -> Kind:
    with suppress(OSError, EOFError):
        # A request form or a spreadsheet is no field.
        if path.is_file() and (name := formats.content_format(path)) not in (None, "PDF", "ZIP"):
            if name == formats.VIDEO:
                return Kind.VIDEO
            return Kind.IMAGE if name in formats.READABLE_FORMATS else Kind.FOREIGN
    return Kind.OTHER


def _result_names(folder: Path) -> set[str]:
    names: set[str] = set()
    for receipt in (folder / RECEIPTS_FOLDER).glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            names.update(json.loads(receipt.read_bytes())["marks"])
    return names


def _rank(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
