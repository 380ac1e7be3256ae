"""TIFF, OME-TIFF and ImageJ stacks, through tifffile."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from napari_wbc.io.reading.orientation import ORIENTATION_TAG, upright
from napari_wbc.pixels import UnfitImageError, check_shape, to_rgb8
from napari_wbc.types import Frame

LABELS_SERIES = "napari-wbc labels"
"""The name of the masks in the files that we write; its three planes are not red, green, blue."""

UM_PER_UNIT = {
    "nm": 1e-3,
    **dict.fromkeys(("µm", "\u03bcm", "\\u00b5m", "um", "micron", "microns", "micrometer"), 1.0),
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}

MAX_PIXEL_SIZE_UM = 10.0
"""A pixel wider than a red cell is a print resolution that a converter took for a calibration."""

MAX_THUMBNAIL_PX = 256
"""An image no longer than this, in a file with a far larger one, is its thumbnail."""


def tiff_frames(path: Path) -> Iterator[Frame]:
    """Each colour image of the file, leaving out thumbnails and masks."""
    with TiffFile(path) as tiff:
        _check_page_list(tiff)
        fields = [(index, series) for index, series in enumerate(tiff.series) if _is_field(series)]
        # Outside OME, not every program marks its thumbnails.
        if not tiff.is_ome and any(_length_px(each) > 2 * MAX_THUMBNAIL_PX for _, each in fields):
            fields = [field for field in fields if _length_px(field[1]) > MAX_THUMBNAIL_PX]
        # With no field, the first series goes on, to be refused for what it is.
        for index, series in fields or [(0, tiff.series[0])]:
            page = series.keyframe
            check_shape((page.imagelength, page.imagewidth, _channels(series)))
            _check_color_space(page)
            pixel_size_um = _pixel_size_um(tiff, index)
            for pixels in _images(series, tiff):
                rgb = to_rgb8(upright(pixels, page.tags.valueof(ORIENTATION_TAG)))
                yield Frame(rgb, pixel_size_um)


def _check_page_list(tiff: TiffFile) -> None:
    """tifffile takes a stack that is cut short for a shorter stack; a whole one ends in 0."""
    if not len(tiff.pages) or (last_link := tiff.pages.next_page_offset) is None:
        raise EOFError("it holds no page")
    tiff.filehandle.seek(last_link)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError(f"it is cut short after page {len(tiff.pages)}")


def _is_field(series: TiffPageSeries) -> bool:
    return (
        _channels(series) > 1
        and not series.keyframe.is_reduced
        and series.name not in (LABELS_SERIES, "Thumbnail", "Label", "Macro")
    )


def _length_px(series: TiffPageSeries) -> int:
    return max(series.keyframe.imagelength, series.keyframe.imagewidth)


def _channels(series: TiffPageSeries) -> int:
    if series.keyframe.photometric == PHOTOMETRIC.PALETTE:
        return 3
    if series.keyframe.samplesperpixel > 1:
        return series.keyframe.samplesperpixel
    return 3 if ("C", 3) in zip(series.axes, series.shape, strict=True) else 1


def _check_color_space(page: TiffPage) -> None:
    space = PHOTOMETRIC(page.photometric)
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if space not in (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISBLACK) and not (
        space == PHOTOMETRIC.YCBCR and is_jpeg  # The JPEG decoder gives RGB.
    ):
        name = "CMYK" if space == PHOTOMETRIC.SEPARATED else space.name
        raise UnfitImageError(f"The image's colours are stored as {name}; save it as RGB.")


def _images(series: TiffPageSeries, tiff: TiffFile) -> Iterator[NDArray[Any]]:
    """Each image as (rows, cols, channels), decoded only when it is asked for."""
    page = series.keyframe
    numbers = np.arange(series.size // page.size)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        for number in numbers:
            yield page.colormap.T[_plane(series, number)]
    elif page.samplesperpixel > 1:
        for number in numbers:
            # Each file of an OME set lists the others' images too, which a folder would repeat.
            if series.is_truncated or getattr(series[int(number)], "parent", tiff) is tiff:
                yield np.moveaxis(_plane(series, number), page.axes.index("S"), -1)
    else:
        by_channel = np.moveaxis(numbers.reshape(series.shape[:-2]), series.axes.index("C"), -1)
        for channels in by_channel.reshape(-1, 3):
            yield np.dstack([_plane(series, number) for number in channels])


def _plane(series: TiffPageSeries, number: int | np.integer) -> NDArray[Any]:
    if series.is_truncated:  # ImageJ lists only the first page of a large stack.
        return np.array(series.asarray(out="memmap").reshape(-1, *series.keyframe.shape)[number])
    page = series[int(number)]
    if page is None:
        raise OSError(f"page {number + 1} is missing")
    # The JPEG decoder would fill the rest with grey.
    if np.add(page.dataoffsets, page.databytecounts).max() > page.parent.filehandle.size:
        raise EOFError(f"it is cut short in page {number + 1}")
    return page.asarray()


def _pixel_size_um(tiff: TiffFile, series_index: int) -> float | None:
    page = tiff.series[series_index].keyframe
    size, unit = 0.0, ""
    if micro_manager := page.tags.valueof("MicroManagerMetadata"):
        size, unit = float(micro_manager.get("PixelSizeUm", 0)), "µm"
    elif tiff.ome_metadata and tiff.series[series_index].kind == "ome":
        pixels = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")[series_index]
        # Some programs write the number as their computer's language does.
        size = float(pixels.get("PhysicalSizeX", "0").replace(",", "."))
        unit = pixels.get("PhysicalSizeXUnit", "µm")
    elif tiff.imagej_metadata and "XResolution" in page.tags and page.resolution[0]:
        size, unit = 1 / page.resolution[0], str(tiff.imagej_metadata.get("unit"))
    size_um = size * UM_PER_UNIT.get(unit.lower(), math.nan)
    return size_um if 0 < size_um < MAX_PIXEL_SIZE_UM else None
