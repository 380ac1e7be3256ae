"""Cut a cell's picture and mask out of its field, at the one scale of the gallery."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.classification.classifier import classify
from napari_wbc.counting.cells import VIEW_PX, VIEW_RBC_PX, FieldOfView, View
from napari_wbc.segmentation.cells.measurement import measure_outline
from napari_wbc.segmentation.leukemia import checked_survey
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import read_crop
from napari_wbc.segmentation.refined import type_cell
from napari_wbc.types import RGB, Cell, Frame, Segmentation, UnsureReason

_PAST_THE_EDGE = (255, 255, 255)


def view_of(cell: Cell, rgb: RGB, segmentation: Segmentation, field: FieldOfView) -> View:
    top, left, bottom, right = cell.bbox
    mask = np.zeros((bottom - top, right - left), np.uint8)
    if cell.label:
        mask[segmentation.cytoplasm[top:bottom, left:right] == cell.label] = 1
        mask[segmentation.nucleus[top:bottom, left:right] == cell.label] = 2
    return _view(cell, field, rgb, mask, (top, left))


def view_at(rgb: RGB, field: FieldOfView, point: tuple[float, float]) -> View:
    """A view of the cell that a person points at, (row, col). It is unsure until they type it."""
    if not all(0 <= at < side for at, side in zip(point, rgb.shape, strict=False)):
        raise ValueError("That point lies outside the field.")
    surveyed = checked_survey(Frame(rgb, field.pixel_size_um)).rescaled(field.rbc_diameter_px)
    outline = read_crop(Crop.around(surveyed, np.array(point))).outline
    nucleus, body = outline.at_full_size()
    corner = outline.window.top, outline.window.left
    row, col = round(point[0]), round(point[1])
    if body[min(row - corner[0], len(body) - 1), min(col - corner[1], body.shape[1] - 1)]:
        cell, mask = measure_outline(surveyed, outline), body.astype(np.uint8) + nucleus
    else:
        # The network sees no cell there, so there is a picture but nothing to measure.
        cell = Cell(0, point, (row, col, row + 1, col + 1), 1, 0, 0, cut_off=False)
        mask = np.zeros(body.shape, np.uint8)
    typed = classify(type_cell(surveyed, cell))
    return _view(typed.with_reason(UnsureReason.ADDED), field, rgb, mask, corner)


def _view(
    cell: Cell, field: FieldOfView, rgb: RGB, mask: NDArray[np.uint8], corner: tuple[int, int]
) -> View:
    """`mask` lies in the frame with its first pixel at `corner`."""
    step = field.rbc_diameter_px / VIEW_RBC_PX
    top, left = np.subtract(cell.centroid, step * (VIEW_PX - 1) / 2)
    to_frame, size = np.array([[step, 0, left], [0, step, top]]), (VIEW_PX, VIEW_PX)
    picture = cv2.warpAffine(
        rgb,
        to_frame,
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=_PAST_THE_EDGE,
    )
    to_frame[:, 2] -= corner[::-1]
    placed = cv2.warpAffine(mask, to_frame, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    return View.of(cell, field, np.asarray(picture, np.uint8), np.asarray(placed, np.uint8))
