"""Each edge votes for the middle of a red cell, one radius inside it."""

from functools import cache

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.field import WORKING_RBC_PX as RBC_PX

# A slope this gentle is noise. Anything steeper votes in full, like the faint rim of a cell that
# lies on another.
_NOISE_SLOPE = 0.04


def ring_votes(green: Gray) -> Gray:
    """The share of a cell-sized ring round each pixel on which the stain fades outwards.

    By Gauss's theorem that is the divergence of the slope's direction, summed over the disc.
    """
    divergence = _direction_divergence(shapes.blur(green, 0.6))
    first, second, third = (
        cv2.sepFilter2D(divergence, -1, across, down, borderType=cv2.BORDER_CONSTANT)
        for across, down in _disc_terms()
    )
    return np.asarray(first + second + third, np.float32)


@compiled
def _direction_divergence(image: Gray) -> Gray:
    rows, cols = image.shape
    across, down = np.zeros_like(image), np.zeros_like(image)
    for row in range(1, rows - 1):
        for col in range(1, cols - 1):
            dx = image[row, col + 1] - image[row, col - 1]
            dy = image[row + 1, col] - image[row - 1, col]
            shrink = np.float32(1) / (np.sqrt(dx * dx + dy * dy) + np.float32(2 * _NOISE_SLOPE))
            across[row, col], down[row, col] = dx * shrink, dy * shrink
    divergence = np.zeros_like(image)
    for row in range(1, rows - 1):
        for col in range(1, cols - 1):
            sideways = across[row, col + 1] - across[row, col - 1]
            divergence[row, col] = sideways + down[row + 1, col] - down[row - 1, col]
    return divergence


@cache
def _disc_terms() -> list[tuple[Gray, Gray]]:
    """A soft-edged disc as a sum of three separable kernels, which filter much faster."""
    reach = round(0.52 * RBC_PX)
    distance = np.hypot(*(np.indices((2 * reach + 1,) * 2) - reach)) / RBC_PX
    values, vectors = np.linalg.eigh(
        np.clip((0.53 - distance) / 0.14, 0, 1) / (-2 * np.pi * RBC_PX)
    )
    # OpenCV halves the work for a kernel that is exactly symmetric.
    vectors = ((vectors + vectors[::-1]) / 2).astype(np.float32)
    return [(vectors[:, i] * float(values[i]), vectors[:, i]) for i in np.argsort(-abs(values))[:3]]
