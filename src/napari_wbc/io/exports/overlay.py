"""A field with its outlines and types drawn on it, for a slide show or a paper."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.encoding import png
from napari_wbc.io.exports.captions import MOST_NAMES, caption, caption_centers
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import RGB, Cell, CellType, Segmentation

# Bottom to top. Blue, bluish green and yellow: apart for colour-blind eyes, and none is in a smear.
# One colour a layer, because ids change from frame to frame and would flicker.
COLORS = {"rbc": "#0080ff", "cytoplasm": "#00c48c", "nucleus": "#ffe800"}
# A wider image is shown shrunk, and a thin outline would break up.
WIDE_PX = 800
# A name's height: a share of the image's width, and the least that can be read.
TEXT_SHARE, MIN_TEXT_PX = 0.014, 12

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
        _name(picture, typed)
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


def _name(picture: RGB, cells: list[Cell]) -> None:
    """Each on a white plate."""
    height = max(MIN_TEXT_PX, round(TEXT_SHARE * picture.shape[1]))
    scale, captions = cv2.getFontScaleFromHeight(_FONT, height), list(map(caption, cells))
    measured = [cv2.getTextSize(words, _FONT, scale, 1) for words, _ in captions]
    plates = np.array([(rise + drop, width) for (width, rise), drop in measured]).reshape(-1, 2)
    centers = caption_centers(cells, plates + 2 * _GAP_PX, picture.shape[:2])
    corners = (centers - plates / 2).round().astype(int).clip(0).tolist()
    for (words, color), ((width, rise), drop), (row, col) in zip(
        captions, measured, corners, strict=True
    ):
        picture[row : row + rise + drop, col : col + width] = 255
        cv2.putText(
            picture, words, (col, row + rise), _FONT, scale, _channels(color), 1, cv2.LINE_AA
        )


def _channels(color: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(color.removeprefix("#")))
