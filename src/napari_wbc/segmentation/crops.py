"""What the cell network sees: a square round one candidate, at one scale, on even glass."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.field import Field
from napari_wbc.segmentation.glass import GLASS_LEVEL
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

CROP_PX, CROP_RBC_PX = 112, 34
"""The side of a crop, and a red cell's diameter in it."""

# Faint crops are stretched only so far, or bare glass would show its noise as a cell.
_MIN_CONTRAST = 0.25


@dataclass(frozen=True, eq=False)
class Crop:
    """`rgb[inside]` shows `window`. Past the frame's edge there is bare glass."""

    rgb: RGB
    window: Window
    inside: tuple[slice, slice]

    @classmethod
    def around(
        cls,
        field: Field,
        center: NDArray[np.floating],
        side_px: int = CROP_PX,
        rbc_px: float = CROP_RBC_PX,
    ) -> Self:
        zoom = rbc_px / field.scale.rbc_diameter_px
        corner = center + 0.5 - side_px / zoom / 2
        window = Window.around(field.shape, (*corner, *(corner + side_px / zoom)), zoom)
        window = replace(
            window, shape=(min(window.shape[0], side_px), min(window.shape[1], side_px))
        )
        offset = np.rint(((window.top, window.left) - corner) * zoom).astype(int)
        top, left = offset.clip(0, np.subtract(side_px, window.shape)).tolist()
        inside = np.s_[top : top + window.shape[0], left : left + window.shape[1]]
        rgb = np.full((side_px, side_px, 3), GLASS_LEVEL, np.uint8)
        rgb[inside] = field.glass.flatten(field.rgb, window, average=True)
        return cls(rgb, window, inside)


def network_input(rgb: RGB) -> Gray:
    """The light that a crop absorbs, relative to its darkest stain: (rows, cols, 3)."""
    middle = rgb[CROP_PX // 4 : -CROP_PX // 4 : 2, CROP_PX // 4 : -CROP_PX // 4 : 2, 1]
    darkest = np.sort(middle, axis=None)[middle.size // 25]
    contrast = max(1 - darkest / GLASS_LEVEL, _MIN_CONTRAST)
    table = ((1 - np.arange(256) / GLASS_LEVEL) / contrast).astype(np.float32)
    return np.asarray(cv2.LUT(rgb, table), np.float32)
