"""An image three times over: as it is, with its labels, and with what was found."""

from typing import cast

import cv2
import numpy as np
from skimage.segmentation import find_boundaries

from napari_wbc.evaluation.dataset import LabeledImage
from napari_wbc.evaluation.metrics import Mask
from napari_wbc.evaluation.scoring import ImageScore, Segmenter, at_shape
from napari_wbc.evaluation.truth import Truth, load_truth
from napari_wbc.types import RGB, Labels

PANEL_PX = 560
"""The longer side of each picture, so that lines are equally thick whatever the image's size."""

LINE_PX = 2

COLORS = {
    "white cell": (0, 200, 110),
    "nucleus": (255, 235, 60),
    "red cell": (0, 90, 200),
    "missed or false": (0, 0, 0),
}
"""They differ in lightness too, and none is a colour of the stain."""


def panels(score: ImageScore, segmenter: Segmenter) -> dict[str, RGB]:
    """Segment the image again, which is cheaper than keeping every image's labels in memory."""
    truth = load_truth(score.image)
    result = at_shape(segmenter(truth.rgb.copy()), truth.rgb.shape)
    zoom = PANEL_PX / max(truth.rgb.shape[:2])
    size = [max(1, round(side * zoom)) for side in truth.rgb.shape[1::-1]]
    quality = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    plain = cast(RGB, cv2.resize(truth.rgb, size, interpolation=quality))

    labeled, found = plain.copy(), plain.copy()
    _draw_truth(labeled, truth, score.image, zoom)
    _outline(found, result.rbc, "red cell")
    _outline(found, np.maximum(result.nucleus, result.cytoplasm), "white cell")
    _outline(found, result.nucleus, "nucleus")
    for cells in filter(None, (score.white_cells, score.red_cells)):
        _mark(labeled, cells.missed, zoom, "missed or false")
        _mark(found, cells.false, zoom, "missed or false")
    return {"Image": plain, "Labels": labeled, "Found": found}


def _draw_truth(panel: RGB, truth: Truth, image: LabeledImage, zoom: float) -> None:
    _outline(panel, truth.all_cells, "red cell")
    _mark(panel, (*(image.rbc_boxes or ()), *(image.rbc_points or ())), zoom, "red cell")
    _mark(panel, (*(image.wbc_boxes or ()), *(image.wbc_points or ())), zoom, "white cell")
    _outline(panel, truth.white, "white cell")
    _outline(panel, truth.nucleus, "nucleus")


def _outline(panel: RGB, labels: Labels | Mask | None, color: str) -> None:
    if labels is not None:
        size = panel.shape[1::-1]
        shown = cv2.resize(labels.astype(np.int32), size, interpolation=cv2.INTER_NEAREST_EXACT)
        panel[find_boundaries(shown)] = COLORS[color]


def _mark(panel: RGB, marks: tuple[tuple[float, ...], ...], zoom: float, color: str) -> None:
    """Draw boxes, and points as dots."""
    for mark in marks:
        x, y, *corner = (round(value * zoom) for value in mark)
        if corner:
            cv2.rectangle(panel, (x, y), corner, COLORS[color], LINE_PX)
        else:
            cv2.circle(panel, (x, y), 2 * LINE_PX, COLORS[color], cv2.FILLED)
