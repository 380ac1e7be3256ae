"""Two cells that the network has put in one outline."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.network.crops import CROP_RBC_PX
from napari_wbc.segmentation.shapes import as_mask

# The least radius of a cell, in red-cell diameters, and of its nucleus's area, in red-cell areas.
_MIN_RADIUS, _MIN_NUCLEUS_AREA = 0.38, 0.3
# Two discs fill no more of the circle round them than this.
_ROUND = 0.72
# Cells that press on each other have their centres this share of their two radii apart, or more.
_APART = 0.72
# Between them the outline narrows to this share of the smaller; to less, if a nucleus joins them.
_WAIST, _NECK = 0.93, 0.72


class Pair(NamedTuple):
    """The frame's (row, col) of the pixels of each."""

    larger: NDArray[np.float32]
    smaller: NDArray[np.float32]


def two_cells(outline: Outline) -> Pair | None:
    """The two, if the outline has room for two nucleated discs with a waist between them."""
    body = as_mask(outline.cell > 0)
    edges, _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not edges or shapes.roundness(np.concatenate(edges), cv2.countNonZero(body)) > _ROUND:
        return None
    depth, pixels = shapes.depth(np.pad(body, 1))[1:-1, 1:-1], shapes.pixels_of(body)
    radii, places = depth[body > 0], pixels[:, 0] + 1j * pixels[:, 1]
    first = radii.argmax()
    beside = radii * (np.abs(places - places[first]) > _APART * (radii[first] + radii))
    second = beside.argmax()
    if beside[second] < _MIN_RADIUS * CROP_RBC_PX:
        return None
    between = tuple(np.linspace(pixels[first], pixels[second], 32).round().astype(np.intp).T)
    joined = outline.nucleus[between][4:-4].min() > 0
    if depth[between].min() > (_NECK if joined else _WAIST) * radii[second]:
        return None
    outside_first, outside_second = (np.abs(places - places[i]) - radii[i] for i in (first, second))
    larger, nuclear = outside_first <= outside_second, outline.nucleus[body > 0] > 0
    least_px = _MIN_NUCLEUS_AREA * np.pi / 4 * CROP_RBC_PX**2
    if min(np.count_nonzero(nuclear[part]) for part in (larger, ~larger)) < least_px:
        return None
    return Pair(*(outline.window.in_frame(pixels[part]) for part in (larger, ~larger)))
