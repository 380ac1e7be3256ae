"""The one measure of sharpness: how wide the steepest edges are."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray

_PROBE_PX = 2.0


def blur_px(image: Gray, where: shapes.Mask) -> float:
    """The σ of the blur in its worst direction, whatever the contrast.

    Blurring again by a known amount flattens a sharp edge much, and a soft one little.
    """
    left, top, width, height = cv2.boundingRect(where)
    soft = shapes.blur(image, _PROBE_PX)
    box = np.s_[top : top + height, left : left + width]
    sharp_slopes, soft_slopes = (
        _steepness(x[box].copy(), where[box].copy()) for x in (image, soft)
    )
    flattening = float((sharp_slopes / np.maximum(soft_slopes, 1e-9)).min() ** 0.25)
    # The fourth-power norm of a Gaussian edge's slope falls as σ^(-3/4).
    return float(_PROBE_PX / np.sqrt(max(flattening ** (8 / 3) - 1, 0.01)))


@compiled
def _steepness(image: Gray, where: shapes.Mask) -> NDArray[np.float64]:
    """The sum of the slope's fourth power across, down, and along the two diagonals."""
    sums = np.zeros(4)
    for row in range(1, image.shape[0] - 1):
        for col in range(1, image.shape[1] - 1):
            if where[row, col]:
                dx = image[row, col + 1] - image[row, col - 1]
                dy = image[row + 1, col] - image[row - 1, col]
                for direction, slope in enumerate((dx, dy, dx + dy, dx - dy)):
                    sums[direction] += slope**4
    return sums
