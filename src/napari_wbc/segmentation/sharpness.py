"""The one measure of sharpness: how wide the steepest edges are."""

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray

_PROBE_PX = 2.0
_DIRECTIONS = np.exp(1j * np.pi * np.arange(4) / 4)


def blur_px(image: Gray, where: shapes.Mask) -> float:
    """The σ of the blur in its worst direction, whatever the contrast.

    Blurring again by a known amount flattens a sharp edge much, and a soft one little.
    """
    inside = where > 0
    slopes = []
    for version in (image, shapes.blur(image, _PROBE_PX)):
        dx, dy = (cv2.Sobel(version, -1, *axis)[inside] for axis in ((1, 0), (0, 1)))
        along = np.outer(_DIRECTIONS.real, dx) + np.outer(_DIRECTIONS.imag, dy)
        slopes.append((along**4).sum(axis=1) ** 0.25)
    flattening = float((slopes[0] / np.maximum(slopes[1], 1e-9)).min())
    # The fourth-power norm of a Gaussian edge's slope falls as σ^(-3/4).
    return float(_PROBE_PX / np.sqrt(max(flattening ** (8 / 3) - 1, 0.01)))
