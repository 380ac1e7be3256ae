"""The formats, their files' names, and one pass over the fields that writes any of them."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path

from numpy.typing import ArrayLike

from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.io.exports.geojson import write_geojson
from napari_wbc.io.exports.overlay import write_overlay
from napari_wbc.io.storage.atomic import writing
from napari_wbc.io.tables import cell_table, write_csv
from napari_wbc.pixels import to_rgb8
from napari_wbc.types import Frame, Segmentation


class Format(StrEnum):
    OME_TIFF = "ome-tiff"
    GEOJSON = "geojson"
    CSV = "csv"
    OVERLAY = "png"


SUFFIXES = {
    Format.OME_TIFF: (".ome.tif", ".ome.tiff"),
    Format.GEOJSON: (".geojson",),
    Format.CSV: (".csv",),
    Format.OVERLAY: (".overlay.png", ".png"),
}
"""We choose the first of each, and a user may choose any."""

FRAME_PART = re.compile(r"\.frame-\d+$")
"""Comes before the suffix where a stack needs a file for each frame."""


def export(
    path: str | os.PathLike[str], image: ArrayLike | Frame, segmentation: Segmentation
) -> None:
    """Write a field and its cells as .ome.tif, .geojson, .csv or .png, by the name's ending."""
    rgb = to_rgb8(image.rgb if isinstance(image, Frame) else image)
    if rgb.shape[:2] != segmentation.rbc.shape:
        raise ValueError(
            f"The labels have shape {segmentation.rbc.shape}, but the image has {rgb.shape[:2]}."
        )
    export_fields(Path(path), [SegmentedField(rgb, segmentation, segmentation.pixel_size_um)])


def export_fields(path: Path, fields: Iterable[SegmentedField], source: str = "") -> list[Path]:
    """Write one format, whole or not at all, and give the files. `source` is for the CSV."""
    kind, suffix = format_of(path)
    stem, written = path.name[: -len(suffix)], []
    with ExitStack() as drafts:

        def place(_: Format, frame_part: str) -> Path:
            written.append(path.with_name(stem + frame_part + suffix))
            return drafts.enter_context(writing(written[-1]))

        write_fields(fields, [kind], place, source)
    return written


def format_of(path: Path) -> tuple[Format, str]:
    """The format that a name stands for, and the ending that says so."""
    for kind, suffixes in SUFFIXES.items():
        for suffix in suffixes:
            if path.name.lower().endswith(suffix):
                return kind, path.name[-len(suffix) :]
    raise ValueError(f"{path}: The name must end in .ome.tif, .geojson, .csv or .png.")


def write_fields(
    fields: Iterable[SegmentedField],
    formats: Collection[Format],
    place: Callable[[Format, str], Path],
    source: str,
    original: Path | None = None,
) -> None:
    """Write each field as it arrives, to where `place` says for a format and a `FRAME_PART`.

    `original` is the file that the pixels were read from.
    """
    fields = iter(fields)
    first = deque(islice(fields, 2))
    is_stack = len(first) > 1
    columns: defaultdict[str, list[object]] = defaultdict(list)

    def passing() -> Iterator[SegmentedField]:
        ahead = (first.popleft() for _ in range(len(first)))
        for index, field in enumerate(chain(ahead, fields)):
            found, frame_part = field.segmentation, f".frame-{index}" if is_stack else ""
            columns["file"] += [source] * len(found.cells)
            columns["frame"] += [index] * len(found.cells)
            for name, values in cell_table(found.cells).items():
                columns[name] += values
            if Format.GEOJSON in formats:
                write_geojson(place(Format.GEOJSON, frame_part), found)
            if Format.OVERLAY in formats:
                write_overlay(place(Format.OVERLAY, frame_part), field.rgb, found)
            yield field

    if Format.OME_TIFF in formats:
        # Imported here, so that importing the package does not load the codecs.
        from napari_wbc.io.exports.jpeg import jpeg_strip
        from napari_wbc.io.exports.ome import write_ome_tiff

        jpeg = jpeg_strip(original) if original and not is_stack else None
        write_ome_tiff(place(Format.OME_TIFF, ""), passing(), is_stack=is_stack, jpeg=jpeg)
    else:
        deque(passing(), maxlen=0)
    if Format.CSV in formats:
        write_csv(place(Format.CSV, ""), columns)
