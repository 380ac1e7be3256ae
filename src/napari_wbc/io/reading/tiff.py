"""TIFF, OME-TIFF, Aperio SVS and ImageJ stacks, through tifffile."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries
from tifffile.tifffile import svs_description_metadata

from napari_wbc.io.reading.channels import rgb_channels
from napari_wbc.io.reading.errors import UnsupportedFormatError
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

_APERIO_YCBCR = COMPRESSION.APERIO_JP2000_YCBC
# How a JPEG 2000 codestream starts, and where it gives the second component's horizontal step.
_JPEG2000_CODESTREAM, _SECOND_COMPONENT_STEP = b"\xff\x4f\xff\x51", 46


def tiff_frames(path: Path) -> Iterator[Frame]:
    """Each colour image of the file, leaving out thumbnails and masks."""
    with TiffFile(path) as tiff:
        _check_page_list(tiff)
        xml = tiff.ome_metadata if tiff.series[0].kind == "ome" else None
        ome = ElementTree.fromstring(xml or "<OME/>").findall(".//{*}Pixels")
        described = [
            (series, ome[index] if series.kind == "ome" else None)
            for index, series in enumerate(tiff.series)
        ]
        fields = [(s, pixels) for s, pixels in described if _is_field(s, _planes(tiff, s, pixels))]
        # Outside OME, not every program marks its thumbnails.
        if not tiff.is_ome and any(_length_px(each) > 2 * MAX_THUMBNAIL_PX for each, _ in fields):
            fields = [field for field in fields if _length_px(field[0]) > MAX_THUMBNAIL_PX]
        # With no field, the first series goes on, to be refused for what it is.
        for series, pixels in fields or described[:1]:
            page, planes = series.keyframe, _planes(tiff, series, pixels)
            check_shape((page.imagelength, page.imagewidth, _channels(series, planes)))
            _check_encoding(page)
            pixel_size_um, is_ycbcr = _pixel_size_um(tiff, page, pixels), _decodes_as_ycbcr(page)
            for image in _images(series, tiff, planes):
                rgb = to_rgb8(upright(image, page.tags.valueof(ORIENTATION_TAG)))
                if is_ycbcr:
                    rgb = np.asarray(cv2.cvtColor(rgb[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB), "u1")
                yield Frame(rgb, pixel_size_um)


def _check_page_list(tiff: TiffFile) -> None:
    """tifffile takes a stack that is cut short for a shorter stack; a whole one ends in 0."""
    if not len(tiff.pages) or (last_link := tiff.pages.next_page_offset) is None:
        raise EOFError("it holds no page")
    tiff.filehandle.seek(last_link)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError(f"it is cut short after page {len(tiff.pages)}")


def _planes(tiff: TiffFile, series: TiffPageSeries, pixels: Element | None) -> list[int] | None:
    """The indices of red, green and blue, where each is a page of its own."""
    count = dict(zip(series.axes, series.shape, strict=True)).get("C", 1)
    return rgb_channels(tiff, pixels, count)


def _is_field(series: TiffPageSeries, planes: list[int] | None) -> bool:
    return (
        _channels(series, planes) > 1
        and not series.keyframe.is_reduced
        and series.name not in (LABELS_SERIES, "Thumbnail", "Label", "Macro")
    )


def _length_px(series: TiffPageSeries) -> int:
    return max(series.keyframe.imagelength, series.keyframe.imagewidth)


def _channels(series: TiffPageSeries, planes: list[int] | None) -> int:
    if series.keyframe.photometric == PHOTOMETRIC.PALETTE:
        return 3
    if series.keyframe.samplesperpixel > 1:
        return series.keyframe.samplesperpixel
    return 3 if planes else 1


def _check_encoding(page: TiffPage) -> None:
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise UnsupportedFormatError.named(f"TIFFs with the compression {name}")
    space = PHOTOMETRIC(page.photometric)
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG, _APERIO_YCBCR)
    if space not in (PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISBLACK) and not (
        space == PHOTOMETRIC.YCBCR and is_jpeg  # The JPEG decoder gives RGB.
    ):
        name = "CMYK" if space == PHOTOMETRIC.SEPARATED else space.name
        raise UnfitImageError(f"The image's colours are stored as {name}; save it as RGB.")


def _decodes_as_ycbcr(page: TiffPage) -> bool:
    """Aperio's JPEG 2000 in YCbCr, which the decoder turns to RGB only if it is subsampled."""
    if page.compression != _APERIO_YCBCR or page.samplesperpixel != 3:
        return False
    file = page.parent.filehandle
    file.seek(page.dataoffsets[np.argmax(page.databytecounts)])
    header = file.read(_SECOND_COMPONENT_STEP + 1)
    return header.startswith(_JPEG2000_CODESTREAM) and header[-1] == 1


def _images(
    series: TiffPageSeries, tiff: TiffFile, planes: list[int] | None
) -> Iterator[NDArray[Any]]:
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
        for channels in by_channel.reshape(-1, by_channel.shape[-1])[:, planes]:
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


def _pixel_size_um(tiff: TiffFile, page: TiffPage, pixels: Element | None) -> float | None:
    size: object = 0
    unit = "µm"
    if micro_manager := page.tags.valueof("MicroManagerMetadata"):
        size = micro_manager.get("PixelSizeUm", 0)
    elif pixels is not None:
        size, unit = pixels.get("PhysicalSizeX", 0), pixels.get("PhysicalSizeXUnit", "µm")
    elif tiff.imagej_metadata and "XResolution" in page.tags and page.resolution[0]:
        size, unit = 1 / page.resolution[0], str(tiff.imagej_metadata.get("unit"))
    elif page.is_svs:
        size = svs_description_metadata(page.description).get("MPP", 0)
    elif olympus := tiff.sis_metadata:
        size, unit = olympus.get("pixelsizex", 0), "m"
    try:
        # Some programs write the number as their computer's language does.
        size_um = float(str(size).replace(",", ".")) * UM_PER_UNIT.get(unit.lower(), math.nan)
    except ValueError:
        return None
    return size_um if 0 < size_um < MAX_PIXEL_SIZE_UM else None
