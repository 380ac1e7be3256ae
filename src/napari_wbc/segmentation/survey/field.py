"""What every method needs to know about a frame before it draws anything."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.census import Census, take_census
from napari_wbc.segmentation.survey.glass import Glass, find_glass, optical_density
from napari_wbc.segmentation.survey.scale import Scale, choose_scale
from napari_wbc.segmentation.survey.usability import check_cells, check_colors
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

WORKING_RBC_PX = 16
"""Shapes are found at the resolution where a red cell is this many pixels across."""
WORKING_RBC_AREA_PX = math.pi / 4 * WORKING_RBC_PX**2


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

    def rescaled(self, rbc_diameter_px: float) -> Self:
        return replace(self, scale=replace(self.scale, rbc_diameter_px=rbc_diameter_px))

    @cached_property
    def window(self) -> Window:
        """The whole frame at the working resolution."""
        return Window.whole(self.shape, WORKING_RBC_PX / self.scale.rbc_diameter_px)

    @cached_property
    def flat(self) -> RGB:
        """The working image, on even, neutral glass."""
        # From half the frame's size upwards, four samples a pixel leave none out.
        return self.glass.flatten(self.rgb, self.window, average=self.window.zoom < 0.5)

    def density_at(self, pixels: NDArray[np.intp]) -> Gray:
        """The optical density of each (row, col) of the working image."""
        return np.asarray(optical_density(self.flat[pixels[:, 0], pixels[:, 1]][None])[0])


def survey(rgb: RGB, pixel_size_um: float | None = None, white_above: float = math.inf) -> Field:
    """Find a frame's glass and scale, or raise `UnusableFieldError`."""
    glass = find_glass(rgb)
    stained_share = check_colors(rgb, glass)
    census = take_census(rgb, glass, white_above)
    scale = check_cells(glass, stained_share, census, choose_scale(census, pixel_size_um))
    return Field(rgb, glass, census, scale)
