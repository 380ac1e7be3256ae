"""The pattern of the cells in a frame, without lamp, stain or fine detail, ready to be matched."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.counting.places import Transform
from napari_wbc.segmentation.shapes import Gray, Mask, blur
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

SKETCH_RBC_PX = 5
"""A red cell's diameter in a sketch: enough to place it within a twentieth of itself."""

_OVERSAMPLING = 3
# Red and blue below this share of the glass mean the rim of the view. Every stain lets more by.
_UNLIT = 0.12
# In sketch pixels. Finer detail depends on focus; coarser makes all round cells alike.
_FINE_PX, _COARSE_PX = 0.5, 1.6
# In optical density. Below this a frame shows nothing but noise and dust.
_MIN_CONTRAST = 0.003
_LOG = np.log(np.arange(256, dtype=np.float32) + 20)


def sketch_of(rgb: RGB, step_px: float, hidden: Mask | None = None) -> NDArray[np.uint8]:
    """The green channel, one pixel for each `step_px`; 0 where it is unlit or `hidden`."""
    zoom, shrink = _OVERSAMPLING / step_px, 1 / _OVERSAMPLING
    if min(rgb.shape[:2]) < 2 * step_px:
        return np.zeros((1, 1), np.uint8)
    fine = cv2.resize(rgb, None, fx=zoom, fy=zoom)
    rows, cols = (side - side % _OVERSAMPLING for side in fine.shape[:2])
    small = cv2.resize(fine[:rows, :cols], None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(small)
    lit = np.maximum(red, blue) > _UNLIT * green.max()
    if hidden is not None:
        bottom, right = (round(side * step_px) for side in lit.shape)
        lit &= Window(0, 0, bottom, right, lit.shape).sample_overview(hidden, rgb.shape) == 0
    return np.asarray(np.maximum(green, 1) * lit, np.uint8)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Part of a frame. Values run from -1 in a cell to 1 beside one, and are 0 where unknown."""

    values: Gray
    step_px: float
    origin: complex
    """Where in the frame the middle of the first pixel lies."""
    faint: bool = False
    """True for bare glass, or a blur in which no cell is left."""

    @classmethod
    def of(cls, sketch: NDArray[np.uint8], step_px: float) -> Self:
        light = np.asarray(cv2.LUT(sketch, _LOG), np.float32)
        band = blur(light, _FINE_PX) - blur(light, _COARSE_PX)
        if not sketch.all():
            band *= cv2.erode(sketch, np.ones((SKETCH_RBC_PX + 2,) * 2, np.uint8)) > 0
        contrast = cv2.norm(band, cv2.NORM_L1) / max(int(np.count_nonzero(band)), 1)
        # Squashed, a pale red cell weighs as much as a dark nucleus.
        values = np.tanh(band * np.float32(1 / max(contrast, 2 * _MIN_CONTRAST)))
        return cls(values, step_px, (step_px - 1) * (0.5 + 0.5j), contrast < _MIN_CONTRAST)

    @property
    def extent(self) -> complex:
        return complex(*self.values.shape) * self.step_px

    @property
    def center(self) -> complex:
        return self.origin + (self.extent - self.step_px * (1 + 1j)) / 2

    @cached_property
    def smooth(self) -> Gray:
        """Blurred until it forgives a tenth of a red cell."""
        return np.asarray(blur(self.values, 1.0) * (self.values != 0), np.float32)

    def cut(self, center: complex, extent: complex) -> "Pattern":
        """The part of it that lies in a box, which may be none."""
        first = (center - extent / 2 - self.origin) / self.step_px
        last = first + extent / self.step_px
        top, left = max(0, math.ceil(first.real)), max(0, math.ceil(first.imag))
        bottom, right = max(top, math.ceil(last.real)), max(left, math.ceil(last.imag))
        origin = self.origin + complex(top, left) * self.step_px
        return Pattern(self.values[top:bottom, left:right].copy(), self.step_px, origin)

    def resampled(self, step_px: float) -> "Pattern":
        if math.isclose(step_px, self.step_px):
            return self
        shape = [max(1, int(side * self.step_px / step_px)) for side in self.values.shape]
        grid = Pattern(np.empty(shape, np.float32), step_px, self.origin)
        return Pattern(self.under(grid, Transform()), step_px, self.origin)

    def turned(self, angle: float, point: complex) -> "Pattern":
        """What lay at this angle round a point of the frame comes to lie at 0."""
        if not angle:
            return self
        pivot = (point - self.origin) / self.step_px
        matrix = cv2.getRotationMatrix2D((pivot.imag, pivot.real), -math.degrees(angle), 1)
        values = cv2.warpAffine(self.values, matrix, self.values.shape[::-1])
        return Pattern(np.asarray(values, np.float32), self.step_px, self.origin)

    def under(self, other: "Pattern", transform: Transform) -> Gray:
        """Its values at the other's pixels, given the way from the other's frame to its own."""
        zoom = transform.scale * other.step_px / self.step_px
        first = (transform(other.origin) - self.origin) / self.step_px
        matrix = np.array([[zoom, 0, first.imag], [0, zoom, first.real]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(self.values, matrix, other.values.shape[::-1], flags=flags)
        return np.asarray(warped, np.float32)
