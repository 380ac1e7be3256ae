"""What every method needs to know about a frame before it draws anything."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.background import (
    MAX_GAIN,
    is_mostly_pale,
    is_uneven,
    local_glass,
    sample_density,
    stretched,
)
from napari_wbc.segmentation.survey.census import Census, take_census
from napari_wbc.segmentation.survey.glass import Glass, find_glass, optical_density
from napari_wbc.segmentation.survey.scale import (
    WORKING_RBC_AREA_PX,
    WORKING_RBC_PX,
    Scale,
    choose_scale,
)
from napari_wbc.segmentation.survey.usability import UnusableFieldError, check_exposure, check_smear
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

__all__ = ["WORKING_RBC_AREA_PX", "WORKING_RBC_PX", "Field", "survey"]

# Local glass is taken over this share of the frame, which must be this many red cells wide so that
# no white cell becomes glass.
_LOCAL_SHARE, _LOCAL_RBCS = 0.25, 2.7
# Unless the cells keep their size to within this share, round ones must then be the second share
# of the stain, which the chromatin in a tight crop is not.
_SAME_SIZE, _LOCAL_ROUND = 0.2, 0.3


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

    @cached_property
    def coarse_density(self) -> Gray:
        """The optical density at half the working resolution."""
        return optical_density(Window.whole(self.flat.shape, 0.5).sample(self.flat))

    def density_at(self, pixels: NDArray[np.intp]) -> Gray:
        """The optical density of each (row, col) of the working image."""
        return np.asarray(optical_density(self.flat[pixels[:, 0], pixels[:, 1]][None])[0])


def survey(rgb: RGB, pixel_size_um: float | None = None, white_above: float = math.inf) -> Field:
    """Find a frame's glass and scale, or raise `UnusableFieldError`."""
    glass = find_glass(rgb)
    check_exposure(rgb, glass)
    density = sample_density(rgb, glass)
    if strong := stretched(rgb, glass, density):
        with suppress(UnusableFieldError):
            return _survey_on(rgb, strong, sample_density(rgb, strong), pixel_size_um, white_above)
    try:
        return _survey_on(rgb, glass, density, pixel_size_um, white_above)
    except UnusableFieldError:
        # Dirt or one nucleus may be dark in a field whose red cells are too pale to be found.
        if not strong and is_mostly_pale(density):
            strong = replace(glass, gain=MAX_GAIN)
            with suppress(UnusableFieldError):
                return _survey_on(
                    rgb, strong, sample_density(rgb, strong), pixel_size_um, white_above
                )
        raise


def _survey_on(
    rgb: RGB, glass: Glass, density: Gray, pixel_size_um: float | None, white_above: float
) -> Field:
    """Where the glass fits badly, local glass replaces it if more of the stain is then cells."""
    census = take_census(rgb, glass, white_above)
    if is_uneven(density):
        width_px = _LOCAL_SHARE * min(rgb.shape[:2])
        local = local_glass(rgb, glass, width_px)
        second = take_census(rgb, local, white_above)
        if _is_better(second, census, width_px):
            glass, census, density = local, second, sample_density(rgb, local)
    scale = check_smear(rgb, glass, density, census, choose_scale(census, pixel_size_um))
    return Field(rgb, glass, census, scale)


def _is_better(local: Census, fitted: Census, width_px: float) -> bool:
    diameter_px = local.rbc_diameter_px
    if diameter_px is None or not local.has_red_cells or _LOCAL_RBCS * diameter_px > width_px:
        return False
    same_size = math.isclose(diameter_px, fitted.rbc_diameter_px or 0, rel_tol=_SAME_SIZE)
    return local.round_share > max(fitted.round_share, 0 if same_size else _LOCAL_ROUND)
