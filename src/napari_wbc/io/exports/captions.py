"""The name beside each cell in a picture: its words, its colour and its place."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_wbc.types import Cell, CellType

# Dark, for a bright field. The question mark says "unsure" to those who cannot see the red.
SURE_COLOR, UNSURE_COLOR = "#101020", "#c02000"
# More names than this hide a picture and each other, and are too slow to weigh pair by pair.
MOST_NAMES = 150


def caption(cell: Cell) -> tuple[str, str]:
    """The words, and their colour."""
    words = "NRBC" if cell.cell_type is CellType.NRBC else cell.cell_type.replace("_", " ")
    return words + "?" * cell.unsure, UNSURE_COLOR if cell.unsure else SURE_COLOR


def caption_centers(
    cells: Sequence[Cell], sizes_px: ArrayLike, shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """The (row, col) for names of these heights and widths, always on a picture of this shape.

    A name is above its cell, unless it covers less of the other cells and their names below.
    """
    boxes = np.array([cell.bbox for cell in cells], float).reshape(-1, 4)
    half = np.broadcast_to(sizes_px, (len(cells), 2)) / 2
    cols = [cell.centroid[1] for cell in cells]
    sides = np.array([[boxes[:, 0] - half[:, 0], cols], [boxes[:, 2] + half[:, 0], cols]])
    centers = sides.transpose(0, 2, 1).clip(half, shape[-2:] - half)
    if len(cells) > MOST_NAMES:
        return np.asarray(centers[0])
    names = np.concatenate([centers - half, centers + half], axis=-1)
    on_cells, each = _overlaps_px(names, boxes).sum(axis=-1), np.arange(len(cells))
    on_earlier_names = np.tril(_overlaps_px(names, names[on_cells.argmin(axis=0), each]), -1)
    return np.asarray(centers[(on_cells + on_earlier_names.sum(axis=-1)).argmin(axis=0), each])


def clear_corner(
    covered: NDArray[np.bool_], cell: Cell, size_px: tuple[int, int], wanted: NDArray[np.float64]
) -> tuple[int, int] | None:
    """The top left of a name of this size, beside its cell and over no `covered` pixel.

    Its middle is as near to `wanted` as can be. None if there is no such place on the picture.
    """
    rows, cols = size_px
    reach = np.add(size_px, rows)
    first = np.subtract(cell.bbox[:2], reach).clip(0)
    (top, left), (bottom, right) = first, np.add(cell.bbox[2:], reach)
    sums = cv2.integral(covered[top:bottom, left:right].astype(np.uint8))
    under = sums[rows:, cols:] - sums[:-rows, cols:] - sums[rows:, :-cols] + sums[:-rows, :-cols]
    if not len(corners := np.argwhere(under == 0) + first):
        return None
    row, col = corners[np.hypot(*(corners + np.divide(size_px, 2) - wanted).T).argmin()]
    return int(row), int(col)


def _overlaps_px(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> NDArray[np.float64]:
    """The area that each of our boxes shares with each of theirs."""
    first = np.maximum(ours[..., None, :2], theirs[:, :2])
    last = np.minimum(ours[..., None, 2:], theirs[:, 2:])
    return np.asarray((last - first).clip(0).prod(axis=-1).round())
