"""What both networks see: a square round one candidate, at one scale, on even glass."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.shapes import Gray, Mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import GLASS_LEVEL
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

CROP_PX, CROP_RBC_PX = 112, 34
"""The side of a crop, and a red cell's diameter in it."""

# Faint crops are stretched only so far, or bare glass would show its noise as a cell.
_MIN_CONTRAST = 0.25
# What a typical nucleus absorbs, as shares of the green that it absorbs.
_NUCLEUS_RED_AND_BLUE = np.array([0.75, 0.35])


@dataclass(frozen=True, eq=False)
class Crop:
    """`rgb[inside]` shows `window`. Past the frame's edge there is bare glass."""

    rgb: RGB
    window: Window
    inside: tuple[slice, slice]
    hidden: Mask | None = None
    """Neighbours that the network must take for glass."""

    @classmethod
    def around(
        cls,
        field: Field,
        center: NDArray[np.floating],
        side_px: int = CROP_PX,
        rbc_px: float = CROP_RBC_PX,
        *,
        hide: Mask | None = None,
    ) -> Self:
        """`hide` is a mask of the working image."""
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
        if hide is None:
            return cls(rgb, window, inside)
        hidden = np.zeros((side_px, side_px), np.uint8)
        hidden[inside] = window.sample_overview(hide * np.uint8(255), field.shape) > 127
        return cls(rgb, window, inside, hidden)

    @property
    def shown(self) -> RGB:
        if self.hidden is None:
            return self.rgb
        return np.where(self.hidden[..., None], np.uint8(GLASS_LEVEL), self.rgb)


def network_input(rgb: RGB) -> Gray:
    """The light that a crop absorbs, with its nucleus moved to one strength and one hue.

    This is colour transfer with a single cluster. The shape is (rows, cols, 3).
    """
    middle = rgb[CROP_PX // 4 : -CROP_PX // 4 : 2, CROP_PX // 4 : -CROP_PX // 4 : 2].reshape(-1, 3)
    darkest = middle[np.argsort(middle[:, 1], kind="stable")[: len(middle) // 10]]
    nucleus = 1 - darkest.sum(axis=0) / (len(darkest) * GLASS_LEVEL)
    contrast = max(nucleus[1], _MIN_CONTRAST)
    shear = np.eye(3)
    shear[::2, 1] = _NUCLEUS_RED_AND_BLUE - nucleus[::2] / contrast
    affine = np.column_stack([-shear / GLASS_LEVEL, shear.sum(axis=1)]) / contrast
    return np.asarray(cv2.transform(rgb.astype(np.float32), affine), np.float32)
