"""Is there a smear to segment, and if not, why not?"""

import numpy as np

from napari_wbc.segmentation.stains import MIN_DENSITY, is_black
from napari_wbc.segmentation.survey.census import Census
from napari_wbc.segmentation.survey.glass import Glass, optical_density
from napari_wbc.segmentation.survey.scale import Scale
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

_MIN_SIDE_PX, _SAMPLE_PX = 16, 96
_BLACK_LEVEL, _SATURATED_LEVEL = 20, 253
# Below this share of stained pixels, whatever is too small to be a cell is dust.
_DUST_SHARE = 0.02
# A smear shows glass, and most of the rest absorbs green above all.
_MIN_GLASS_SHARE, _MIN_DYED_SHARE = 0.04, 0.4
# A stain takes light away, so little is brighter than the glass in any colour.
_MAX_BRIGHTER_SHARE = 0.6
# No lamp is more uneven than this.
_DARKEST_CORNER = 0.15
# Round cells explain some of what is stained: little in a crop, more in a field of many.
_ROUND_IN_CROP, _ROUND_IN_FIELD, _MANY_CELLS = 0.005, 0.06, 25
# Cells of 15 px must work, and are measured to within a pixel or two.
_MIN_RBC_PX = 12

_NO_SMEAR = "This does not look like the thin part of a stained blood smear."


class UnusableFieldError(ValueError):
    """The frame holds nothing to segment; the message says why."""


def check_colors(rgb: RGB, glass: Glass) -> float:
    """Raise unless the colours could be a smear's. Gives the share of stained pixels."""
    if min(rgb.shape[:2]) < _MIN_SIDE_PX:
        raise UnusableFieldError("The image is too small to hold a cell.")
    if glass.colors.mean() < _BLACK_LEVEL:
        raise UnusableFieldError(
            "The field is black; check the lamp, the exposure and the light-path rod."
        )
    window = Window(0, 0, rgb.shape[0], rgb.shape[1], (_SAMPLE_PX, _SAMPLE_PX))
    density = optical_density(glass.flatten(rgb, window))
    channels = density.transpose(2, 0, 1).copy()
    red, green, blue = channels * ~is_black(density)
    lit = np.ones(window.shape, bool)
    if glass.hidden is not None:
        lit = window.sample_overview(glass.hidden, glass.frame_shape) < 128
    stained = green > 1.5 * MIN_DENSITY
    dyed = stained & (green > 0.52 * (red + blue)) & (1.35 * green > blue)
    if stained.mean() > _DUST_SHARE and (
        dyed.sum() < _MIN_DYED_SHARE * stained.sum()
        or (np.abs(channels).max(axis=0) < 1.5 * MIN_DENSITY)[lit].mean() < _MIN_GLASS_SHARE
        or (np.minimum(red, blue) < -MIN_DENSITY)[lit].mean() > _MAX_BRIGHTER_SHARE
        or glass.colors[..., 1].min() < _DARKEST_CORNER * glass.colors[..., 1].max()
    ):
        raise UnusableFieldError(_NO_SMEAR)
    if not dyed.any():
        raise _empty(glass)
    return float(stained.mean())


def check_cells(glass: Glass, stained_share: float, census: Census, scale: Scale | None) -> Scale:
    """Raise unless the shapes are cells, and large enough."""
    if scale is None or scale.rbc_diameter_px < _MIN_RBC_PX:
        if stained_share <= _DUST_SHARE:
            raise _empty(glass)
        if scale is None:
            raise UnusableFieldError(_NO_SMEAR)
        raise UnusableFieldError(
            "The red cells are too small: they must be 15 px across; use a stronger objective."
        )
    cells = stained_share * glass.frame_shape[0] * glass.frame_shape[1] / scale.rbc_diameter_px**2
    if census.round_share < (_ROUND_IN_FIELD if cells > _MANY_CELLS else _ROUND_IN_CROP):
        raise UnusableFieldError(_NO_SMEAR)
    return scale


def _empty(glass: Glass) -> UnusableFieldError:
    if glass.colors.mean() > _SATURATED_LEVEL:
        return UnusableFieldError("The field is saturated; shorten the exposure or dim the lamp.")
    return UnusableFieldError("The field is blank; move to the smear, or focus.")
