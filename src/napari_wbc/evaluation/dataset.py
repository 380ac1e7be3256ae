"""A folder of labelled images."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

from napari_wbc.evaluation.matching import Box, Point
from napari_wbc.evaluation.sheets import SheetRow, folded, keyword, read_rows
from napari_wbc.io import image_files
from napari_wbc.types import CellType

NO_CELL = "none"
PLATELET = "platelet"
TYPES = (*(kind.value for kind in CellType if kind != CellType.UNKNOWN), PLATELET, NO_CELL)
KINDS = ("wbc", "rbc", PLATELET)
MASK_FOLDERS = ("masks", "wbc_masks", "cell_masks")

_Marks: TypeAlias = dict[str, dict[Path, list[tuple[float, ...]]]]
"""For each kind of cell that a table has, the coordinates in each image."""


@dataclass(frozen=True)
class LabeledImage:
    """An image and what is known of it. A label that the folder lacks is None."""

    path: Path
    split: str = ""
    cell_type: str = ""
    """One of TYPES, or empty if unknown."""
    mask: Path | None = None
    wbc_mask: Path | None = None
    cell_mask: Path | None = None
    wbc_boxes: tuple[Box, ...] | None = None
    rbc_boxes: tuple[Box, ...] | None = None
    wbc_points: tuple[Point, ...] | None = None
    rbc_points: tuple[Point, ...] | None = None


def read_labeled(
    folder: str | os.PathLike[str], splits: str | Collection[str] = ()
) -> list[LabeledImage]:
    """The images of these splits with their labels; by default, of every split but `train`.

    Raises ValueError, with the file and line, for a label that cannot be understood.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder}: There is no such folder.")
    entries = {path.name.casefold(): path for path in folder.iterdir()}
    if "images" not in entries or not (files := image_files(entries["images"])):
        raise ValueError(f"{folder}: The images must lie in a folder named images inside it.")
    names = _Names(files)
    listed = _listed(entries["images.csv"], names) if "images.csv" in entries else None
    masks, wbc_masks, cell_masks = (_masks(entries.get(name), names) for name in MASK_FOLDERS)
    boxes = _marks(entries.get("boxes.csv"), Box._fields, names)
    points = _marks(entries.get("points.csv"), Point._fields, names)
    images = [
        LabeledImage(
            path,
            *(listed[path] if listed else ("", "")),
            mask=masks.get(path),
            wbc_mask=wbc_masks.get(path),
            cell_mask=cell_masks.get(path),
            wbc_boxes=tuple(map(Box._make, boxes["wbc"][path])) if "wbc" in boxes else None,
            rbc_boxes=tuple(map(Box._make, boxes["rbc"][path])) if "rbc" in boxes else None,
            wbc_points=tuple(map(Point._make, points["wbc"][path])) if "wbc" in points else None,
            rbc_points=tuple(map(Point._make, points["rbc"][path])) if "rbc" in points else None,
        )
        for path in files
        if not listed or path in listed
    ]
    if all(image == LabeledImage(image.path, image.split) for image in images):
        raise ValueError(
            f"{folder}: No image has a label; add masks, boxes.csv, points.csv, or a cell_type"
            " column in images.csv."
        )
    return _of_splits(images, [splits] if isinstance(splits, str) else splits, folder)


def _of_splits(
    images: list[LabeledImage], splits: Collection[str], folder: Path
) -> list[LabeledImage]:
    present = {image.split for image in images}
    wanted = set(map(keyword, splits)) or present - {"train"}
    if not wanted:
        raise ValueError(f"{folder}: Every image is in the split train; name it to score it.")
    if absent := sorted(wanted - present):
        known = ", ".join(sorted(filter(None, present))) or "none"
        raise ValueError(f"{folder}: No image is in the split {absent[0]}; its splits: {known}.")
    return [image for image in images if image.split in wanted]


class _Names:
    """Finds images by name as people type it: in any case, with no extension, or with a folder."""

    def __init__(self, files: list[Path]) -> None:
        self._files: defaultdict[str, list[Path]] = defaultdict(list)
        for path in files:
            for name in (path.name, path.stem):
                self._files[folded(name)].append(path)

    def find(self, name: str, where: str) -> Path:
        name = PureWindowsPath(name).name
        matches = self._files[folded(name)]
        matches = [path for path in matches if path.name == name] or matches
        if len(matches) > 1:
            raise ValueError(f"{where}: {name!r} may be {matches[0].name} or {matches[1].name}.")
        if not matches:
            hint = "; save the table as CSV UTF-8" if "\ufffd" in name else ""
            raise ValueError(f"{where}: the folder images has no image named {name!r}{hint}.")
        return matches[0]


def _rows(table: Path, columns: tuple[str, ...], names: _Names) -> Iterator[tuple[Path, SheetRow]]:
    for row in read_rows(table, ("image", *columns)):
        yield names.find(row.fields["image"], f"{table}, line {row.line}"), row


def _listed(table: Path, names: _Names) -> dict[Path, tuple[str, str]]:
    listed: dict[Path, tuple[str, str]] = {}
    for path, row in _rows(table, (), names):
        entry = row.word("split"), row.choice("cell_type", ("", *TYPES))
        if listed.setdefault(path, entry) != entry:
            raise row.error(f"{path.name} is listed before with another split or type")
    if not listed:
        raise ValueError(f"{table}: The table lists no image.")
    return listed


def _masks(folder: Path | None, names: _Names) -> dict[Path, Path]:
    masks: dict[Path, Path] = {}
    for mask in image_files(folder) if folder else ():
        image = names.find(mask.stem.removesuffix("_mask"), str(mask))
        if masks.setdefault(image, mask) != mask:
            raise ValueError(f"{mask}: {image.name} already has the mask {masks[image].name}.")
    return masks


def _marks(table: Path | None, columns: tuple[str, ...], names: _Names) -> _Marks:
    marks: _Marks = {}
    for path, row in _rows(table, ("kind", *columns), names) if table else ():
        mark = tuple(map(row.number, columns))
        if columns == Box._fields and min(mark[2] - mark[0], mark[3] - mark[1]) < 1:
            raise row.error(
                "x0,y0 must be the top left corner and x1,y1 the bottom right, in pixels"
            )
        in_image = marks.setdefault(row.choice("kind", KINDS), defaultdict(list))[path]
        if mark not in in_image:  # A row pasted twice is one cell.
            in_image.append(mark)
    return marks
