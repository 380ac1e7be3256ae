"""A field with its outlines and types drawn on it, for a slide show or a paper."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.encoding import png
from napari_wbc.io.exports.captions import MOST_NAMES, caption, caption_centers, clear_corner
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import RGB, Cell, CellType, Segmentation

# Bottom to top. Blue, bluish green and yellow: apart for colour-blind eyes, and none is in a smear.
# One colour a layer, because ids change from frame to frame and would flicker.
COLORS = {"rbc": "#0080ff", "cytoplasm": "#00c48c", "nucleus": "#ffe800"}
# A wider image is shown shrunk, and a thin outline would break up.
WIDE_PX = 800
# A name's height: a share of the image's width, and the least that is read with ease.
TEXT_SHARE, MIN_TEXT_PX = 0.014, 12
# On a small image names shrink to this, so that together they take no more than this share of it.
SMALLEST_TEXT_PX, MAX_PLATE_SHARE = 7, 0.1

# A band fits the processor's cache, and most of a white-cell mask's are empty.
_BAND_ROWS = 64
_GAP_PX = 2
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def write_overlay(path: Path, rgb: RGB, segmentation: Segmentation) -> None:
    picture = rgb.copy()
    for mask, color in COLORS.items():
        lines = outlines(getattr(segmentation, mask), line_px(rgb.shape[:2]))
        picture.reshape(-1, 3)[np.flatnonzero(lines > 0)] = _channels(color)
    typed = [cell for cell in segmentation.cells if cell.cell_type is not CellType.UNKNOWN]
    if len(typed) <= MOST_NAMES:
        _name(picture, typed, (segmentation.nucleus > 0) | (segmentation.cytoplasm > 0))
    # Through bytes, because OpenCV cannot open every name on Windows.
    path.write_bytes(png(picture))


def line_px(shape: tuple[int, ...]) -> int:
    return 2 if max(shape[-2:]) > WIDE_PX else 1


def outlines(labels: NDArray[Any], thickness_px: int) -> NDArray[Any]:
    """The labels within this distance of their edges, and 0 elsewhere."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    lines = np.zeros(labels.shape, labels.dtype)

    def draw_band(top: int) -> None:
        rows, above = np.s_[top : top + _BAND_ROWS], min(top, thickness_px)
        band = labels[top - above : top + _BAND_ROWS + thickness_px]
        if band.max() or band.min():
            ids = band if band.dtype == np.uint16 else band.astype(np.float64)
            edges = cv2.dilate(ids, cross) != cv2.erode(ids, cross, iterations=thickness_px)
            np.copyto(lines[rows], labels[rows], where=edges[above : above + _BAND_ROWS])

    in_parallel(draw_band, range(0, len(labels), _BAND_ROWS))
    return lines


def _name(picture: RGB, cells: list[Cell], covered: NDArray[np.bool_]) -> None:
    """Each on a white plate that touches no `covered` pixel. A name with no room is left out."""
    captions = list(map(caption, cells))
    tallest = max(MIN_TEXT_PX, round(TEXT_SHARE * picture.shape[1]))
    fitting = [
        height
        for height in range(tallest, SMALLEST_TEXT_PX - 1, -1)
        if sum(math.prod(_plate(words, height)[:2]) for words, _ in captions)
        <= MAX_PLATE_SHARE * covered.size
    ]
    if not (cells and fitting):
        return
    sizes = np.array([_plate(words, fitting[0])[:2] for words, _ in captions])
    centers = caption_centers(cells, sizes + 2 * _GAP_PX, covered.shape)
    for cell, (words, color), center in zip(cells, captions, centers, strict=True):
        for height in fitting:
            rows, cols, baseline = _plate(words, height)
            if corner := clear_corner(covered, cell, (rows, cols), center):
                plate = np.s_[corner[0] : corner[0] + rows, corner[1] : corner[1] + cols]
                covered[plate] = True
                text = np.full((rows, cols, 3), 255, np.uint8)
                scale = cv2.getFontScaleFromHeight(_FONT, height)
                cv2.putText(
                    text, words, (0, baseline), _FONT, scale, _channels(color), 1, cv2.LINE_AA
                )
                picture[plate] = text
                break


def _plate(words: str, height_px: int) -> tuple[int, int, int]:
    """Its rows and columns, and the row of the text's baseline."""
    scale = cv2.getFontScaleFromHeight(_FONT, height_px)
    (width, rise), drop = cv2.getTextSize(words, _FONT, scale, 1)
    return rise + drop, width, rise


def _channels(color: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(color.removeprefix("#")))
