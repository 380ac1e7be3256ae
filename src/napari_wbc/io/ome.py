"""Images and their labels, written as OME-TIFF."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffWriter

from napari_wbc.io.reading import naming_errors
from napari_wbc.io.tiff import LABELS_SERIES
from napari_wbc.types import RGB, Segmentation

CHANNELS = ("nucleus", "cytoplasm", "RBC")

COMPRESSION: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
"""Lossless, read by every tool, and at this level quick."""


def write_ome_tiff(
    path: Path, fields: Iterable[tuple[RGB, Segmentation]], description: str = ""
) -> None:
    """Write two series for each field as it arrives: the RGB image, then three label planes."""
    fields = iter(fields)
    first = list(islice(fields, 2))
    # Only a stack can pass the 4 GB of a classic TIFF, which more programs read.
    with TiffWriter(path, ome=True, bigtiff=len(first) > 1) as tiff:
        for rgb, result in chain(first, fields):
            size = result.pixel_size_um
            scale = {} if size is None else {"PhysicalSizeX": size, "PhysicalSizeY": size}
            tiff.write(
                rgb,
                photometric="rgb",
                predictor=True,
                metadata={"axes": "YXS", "Name": "field", "Description": description, **scale},
                **COMPRESSION,
            )
            channels = {"Name": list(CHANNELS)}
            tiff.write(
                np.stack([result.nucleus, result.cytoplasm, result.rbc]),
                photometric="minisblack",
                metadata={"axes": "CYX", "Name": LABELS_SERIES, "Channel": channels, **scale},
                **COMPRESSION,
            )


def ome_description(path: Path) -> str:
    """The description of the file's first image; empty unless it is a sound OME-TIFF."""
    try:
        with naming_errors(path), TiffFile(path) as tiff:
            root = ElementTree.fromstring(tiff.ome_metadata or "<OME/>")
    except OSError:
        return ""
    return root.findtext("{*}Image/{*}Description", "")
