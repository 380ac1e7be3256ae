"""Which of a TIFF's separate channels are red, green and blue."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import TiffFile

_NAMES = [re.compile(rf"\b{name}\b|^{name[0]}$") for name in ("red", "green", "blue")]

Color = Sequence[int]


def rgb_channels(tiff: TiffFile, pixels: Element | None, count: int) -> list[int] | None:
    """Their indices: by name, else by display color, else in order where there are just three.

    `pixels` is the series' OME element, if it has one.
    """
    names, colors = _imagej_channels(tiff, count) if pixels is None else _ome_channels(pixels)
    words = [re.sub(r"[\W_\d]+", " ", name.lower()).strip() for name in names]
    by_name = [[i for i, word in enumerate(words) if name.search(word)] for name in _NAMES]
    by_color = [
        [i for i, color in enumerate(colors) if np.flatnonzero(color).tolist() == [primary]]
        for primary in range(3)
    ]
    # Any further channel in a primary color would be a fluorescence image's.
    for found in (by_name, by_color) if count == 3 else (by_name,):
        indices = [each[0] for each in found if len(each) == 1 and each[0] < count]
        if len(set(indices)) == 3:
            return indices
    return [0, 1, 2] if count == 3 else None


def _ome_channels(pixels: Element) -> tuple[list[str], list[Color]]:
    channels = pixels.findall("{*}Channel")
    # RGBA in one signed integer, and white by default.
    packed = (int(channel.get("Color", "-1")) % 2**32 for channel in channels)
    return [c.get("Name", "") for c in channels], [list(rgba.to_bytes(4)[:3]) for rgba in packed]


def _imagej_channels(tiff: TiffFile, count: int) -> tuple[list[str], list[Color]]:
    metadata = tiff.imagej_metadata or {}
    labels, tables = metadata.get("Labels", []), metadata.get("LUTs", [])
    if not (isinstance(labels, list) and isinstance(tables, list)):  # One alone is not in a list.
        return [], []
    return labels[:count], [table[:, -1] for table in tables]
