"""What every method needs to know about a frame before it draws anything."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_wbc.segmentation.census import Census, take_census
from napari_wbc.segmentation.glass import Glass, find_glass, optical_density
from napari_wbc.segmentation.scale import Scale, choose_scale
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

WORKING_RBC_PX = 18
"""Shapes are found at the resolution where a red cell is this many pixels across."""

# Cells of 15 px must work, and are measured to within a pixel or two.
_MIN_RBC_PX = 12
_MIN_SIDE_PX = 16
_BLACK_LEVEL = 20


class UnusableFieldError(ValueError):
    """The frame holds nothing to segment; the message says why."""


@dataclass(frozen=True, eq=False)
class Field:
    """A frame of a smear, with its glass, its red cells' colour and its scale."""

    rgb: RGB
    glass: Glass
    census: Census
    scale: Scale

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    @cached_property
    def window(self) -> Window:
        """The whole frame at the working resolution."""
        return Window.whole(self.shape, WORKING_RBC_PX / self.scale.rbc_diameter_px)

    @cached_property
    def flat(self) -> RGB:
        """The working image, on even, neutral glass."""
        return self.glass.flatten(self.rgb, self.window)


def survey(rgb: RGB, pixel_size_um: float | None = None) -> Field:
    """Find a frame's glass and scale, or raise `UnusableFieldError`."""
    if min(rgb.shape[:2]) < _MIN_SIDE_PX:
        raise UnusableFieldError("The image is too small to hold a cell.")
    glass = find_glass(rgb)
    if glass.colors.mean() < _BLACK_LEVEL:
        raise UnusableFieldError(
            "The field is black; check the lamp, the exposure and the light-path rod."
        )
    census = take_census(rgb, glass)
    scale = choose_scale(census, pixel_size_um)
    if scale is None:
        raise UnusableFieldError("The field is blank.")
    if scale.rbc_diameter_px < _MIN_RBC_PX:
        raise UnusableFieldError("The red cells are too small.")
    return Field(rgb, glass, census, scale)
