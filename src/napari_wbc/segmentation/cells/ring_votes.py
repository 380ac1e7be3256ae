"""Each edge votes for the middle of a red cell, one radius inside it."""

from functools import cache
from typing import TypeAlias

import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.scale import WORKING_RBC_PX as RBC_PX

# A slope this gentle is noise. Anything steeper votes in full, like the faint rim of a cell that
# lies on another.
_NOISE_SLOPE = 0.04
_REACH_PX = round(0.52 * RBC_PX)

_Kernels: TypeAlias = tuple[tuple[np.float32, ...], ...]
"""The first half of each symmetric kernel. Numba keeps a tuple's weights in registers."""


def ring_votes(green: Gray) -> Gray:
    """The share of a cell-sized ring round each pixel on which the stain fades outwards.

    By Gauss's theorem that is the divergence of the slope's direction, summed over the disc.
    """
    return _sum_over_disc(_direction_divergence(shapes.blur(green, 0.6)), *_disc_terms())


@compiled
def _direction_divergence(image: Gray) -> Gray:
    """With `_REACH_PX` empty rows above and below."""
    rows, cols = image.shape
    divergence = np.zeros((rows + 2 * _REACH_PX, cols), np.float32)
    # Only three rows of directions are kept, so that they stay in the cache.
    across, down = np.zeros((3, cols), np.float32), np.zeros((3, cols), np.float32)
    for row in range(1, rows):
        new_across, new_down = across[row % 3], down[row % 3]
        if row == rows - 1:
            new_down[:] = 0
        else:
            above, here, below = image[row - 1], image[row], image[row + 1]
            for col in range(cols - 2):
                dx, dy = here[col + 2] - here[col], below[col + 1] - above[col + 1]
                shrink = np.float32(1) / (np.sqrt(dx * dx + dy * dy) + np.float32(2 * _NOISE_SLOPE))
                new_across[col + 1], new_down[col + 1] = dx * shrink, dy * shrink
        if row > 1:
            sums, level, before = (
                divergence[row - 1 + _REACH_PX],
                across[(row - 1) % 3],
                down[(row - 2) % 3],
            )
            for col in range(cols - 2):
                sums[col + 1] = level[col + 2] - level[col] + new_down[col + 1] - before[col + 1]
    return divergence


@compiled
def _sum_over_disc(padded: Gray, across: _Kernels, down: _Kernels) -> Gray:
    """All three terms in one pass over the image, where OpenCV's filters would need nine."""
    rows, cols = len(padded) - 2 * _REACH_PX, padded.shape[1]
    sums = np.empty((rows, cols), np.float32)
    lines = np.zeros((3, cols + 2 * _REACH_PX), np.float32)
    for row in range(rows):
        near = padded[row:]
        for col in range(cols):
            first = second = third = np.float32(0)
            for tap in range(_REACH_PX + 1):
                pair = near[tap, col] + near[2 * _REACH_PX - tap, col]
                first += down[0][tap] * pair
                second += down[1][tap] * pair
                third += down[2][tap] * pair
            at = col + _REACH_PX
            lines[0, at], lines[1, at], lines[2, at] = first, second, third
        sums[row] = 0
        for term in range(3):
            line, total, weights = lines[term], sums[row], across[term]
            for col in range(cols):
                value = np.float32(0)
                for tap in range(_REACH_PX + 1):
                    value += weights[tap] * (line[col + tap] + line[col + 2 * _REACH_PX - tap])
                total[col] += value
    return sums


@cache
def _disc_terms() -> tuple[_Kernels, _Kernels]:
    """A soft-edged disc as a sum of three separable kernels: their rows, and their columns."""
    distance = np.hypot(*(np.indices((2 * _REACH_PX + 1,) * 2) - _REACH_PX)) / RBC_PX
    values, vectors = np.linalg.eigh(
        np.clip((0.53 - distance) / 0.14, 0, 1) / (-2 * np.pi * RBC_PX)
    )
    largest = np.argsort(-abs(values))[:3]
    down = np.ascontiguousarray(vectors.T[largest, : _REACH_PX + 1], np.float32)
    down[:, -1] /= 2  # The middle pixel is its own mirror image, and is added twice.
    across = down * values[largest, None].astype(np.float32)
    return tuple(map(tuple, across)), tuple(map(tuple, down))
