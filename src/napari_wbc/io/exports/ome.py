"""Images with their labels and cells, as OME-TIFF, and back again."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import UUID
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile, TiffWriter

from napari_wbc.io.exports.field import SegmentedField
from napari_wbc.io.exports.jpeg import JpegStrip
from napari_wbc.io.reading import naming_errors, read_frames
from napari_wbc.io.reading.tiff import LABELS_SERIES
from napari_wbc.types import Cell, CellType, Segmentation, UnsureReason

FORMAT_VERSION = 2
"""Of the JSON that describes each series of labels. In format 1, cells have no `unsure_reasons`."""

CHANNELS = ("nucleus", "cytoplasm", "RBC")

STRIP_ROWS = 128
"""A viewer that shows a part of the image decodes no more than the strips in it."""


def write_ome_tiff(
    path: Path, fields: Iterable[SegmentedField], *, is_stack: bool, jpeg: JpegStrip | None = None
) -> None:
    """Write two series for each field as it arrives. `jpeg` is the source of the only field."""
    # Only a stack can pass the 4 GB of a classic TIFF, which more programs read.
    with TiffWriter(path, ome=True, bigtiff=is_stack) as tiff:
        for field in fields:
            size = field.pixel_size_um
            scale = {} if size is None else {"PhysicalSizeX": size, "PhysicalSizeY": size}
            _write_image(tiff, field, jpeg, scale)
            _write_labels(tiff, field, scale)


def holds_labels(path: Path) -> bool:
    """Whether this is an OME-TIFF of ours, by its header."""
    try:
        with naming_errors(path), TiffFile(path) as tiff:
            return bool(_descriptions(tiff))
    except OSError:
        return False


def read_ome_tiff(path: Path) -> Iterator[SegmentedField]:
    """The fields that `write_ome_tiff` was given, one at a time."""
    with naming_errors(path), TiffFile(path) as tiff:
        descriptions = [json.loads(text) for text in _descriptions(tiff)]
        is_newer = any(each["format"] > FORMAT_VERSION for each in descriptions)
    if is_newer:
        raise ValueError(f"{path}: A newer napari-wbc wrote this file; update to open it.")
    with TiffFile(path) as tiff:
        labels = (series for series in tiff.series if series.name == LABELS_SERIES)
        for frame, described in zip(read_frames(path), descriptions, strict=False):
            with naming_errors(path):
                nucleus, cytoplasm, rbc = next(labels).asarray()
                cells = tuple(map(_cell, described["cells"]))
            found = Segmentation(nucleus, cytoplasm, rbc, cells, described["rbc_count"])
            yield SegmentedField(frame.rgb, found, frame.pixel_size_um, tuple(described["plane"]))


def _write_image(
    tiff: TiffWriter, field: SegmentedField, jpeg: JpegStrip | None, scale: dict[str, float]
) -> None:
    metadata = {"axes": "YXS", "Name": "field", "UUID": _uuid(field), **scale}
    if jpeg is None:
        # Compressing a camera's noise would take longer than segmenting it.
        tiff.write(field.rgb, photometric="rgb", rowsperstrip=STRIP_ROWS, metadata=metadata)
        return
    tiff.write(
        iter([jpeg.stream]),
        shape=field.rgb.shape,
        dtype=np.uint8,
        photometric="ycbcr",
        compression="jpeg",
        subsampling=jpeg.subsampling,
        rowsperstrip=len(field.rgb),
        metadata=metadata,
    )


def _write_labels(tiff: TiffWriter, field: SegmentedField, scale: dict[str, float]) -> None:
    found = field.segmentation
    masks = found.nucleus, found.cytoplasm, found.rbc
    dtype = np.result_type(*masks)
    strips = (
        _deflated(np.asarray(mask[top : top + STRIP_ROWS], dtype))
        for mask in masks
        for top in range(0, len(mask), STRIP_ROWS)
    )
    described = {
        "format": FORMAT_VERSION,
        "plane": field.plane,
        "rbc_count": found.rbc_count,
        "cells": [_described(cell) for cell in found.cells],
    }
    tiff.write(
        strips,
        shape=(len(masks), *found.rbc.shape),
        dtype=dtype,
        photometric="minisblack",
        compression="zlib",
        rowsperstrip=STRIP_ROWS,
        metadata={
            "axes": "CYX",
            "Name": LABELS_SERIES,
            "Description": json.dumps(described, default=np.generic.item),
            "Channel": {"Name": list(CHANNELS)},
            **scale,
        },
    )


def _deflated(strip: NDArray[Any]) -> bytes:
    """Most strips of the white cells' masks are empty."""
    return _deflate(strip.tobytes()) if strip.max() else _deflated_zeros(strip.nbytes)


@lru_cache
def _deflated_zeros(count: int) -> bytes:
    return _deflate(bytes(count))


def _deflate(data: bytes) -> bytes:
    """Plain Deflate, which zlib-ng makes of labels ten times as fast as tifffile's own choice."""
    return bytes(imagecodecs.zlibng_encode(data, 2))


def _uuid(field: SegmentedField) -> str:
    """From the contents: tifffile's own differs each time, and gives away the computer's."""
    digest = hashlib.sha256(field.rgb[::16, ::16].tobytes())
    digest.update(repr((field.segmentation.cells, field.pixel_size_um)).encode())
    return str(UUID(bytes=digest.digest()[:16], version=4))


def _descriptions(tiff: TiffFile) -> list[str]:
    images = ElementTree.fromstring(tiff.ome_metadata or "<OME/>").findall("{*}Image")
    ours = (image for image in images if image.get("Name") == LABELS_SERIES)
    return [text for image in ours if (text := image.findtext("{*}Description"))]


def _described(cell: Cell) -> dict[str, Any]:
    """All that tells one cell from another, and so not the network's crop and embedding."""
    return {each.name: getattr(cell, each.name) for each in dataclass_fields(cell) if each.compare}


def _cell(described: dict[str, Any]) -> Cell:
    cell = Cell(**described)
    return replace(
        cell,
        centroid=(*cell.centroid,),
        bbox=(*cell.bbox,),
        cell_type=CellType(cell.cell_type),
        unsure_reasons=tuple(map(UnsureReason, cell.unsure_reasons)),
    )
