"""Is there a smear to segment, and if not, why not?"""

import math

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.ring_votes import ring_votes
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.stains import (
    HUE_STEP,
    MIN_DENSITY,
    absorbed,
    hue_distance,
    is_black,
    median,
    purple,
)
from napari_wbc.segmentation.survey.background import is_mostly_pale
from napari_wbc.segmentation.survey.census import Census
from napari_wbc.segmentation.survey.glass import Glass, optical_density
from napari_wbc.segmentation.survey.scale import WORKING_RBC_AREA_PX, WORKING_RBC_PX, Scale
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

_MIN_SIDE_PX = 16
_BLACK_LEVEL, _SATURATED_LEVEL = 20, 253
_STAINED = 1.5 * MIN_DENSITY
# Below this share of stained pixels, whatever is too small to be a cell is dust.
_DUST_SHARE = 0.02
# A smear shows glass, and in the usual stains much of the rest absorbs green above all.
_MIN_GLASS_SHARE, _MIN_DYED_SHARE = 0.04, 0.4
# A stain takes light away, so little is brighter than the glass in any colour.
_MAX_BRIGHTER_SHARE = 0.6
# No lamp is more uneven than this.
_DARKEST_CORNER = 0.15
# Round cells explain some of what is stained: little in a crop, more in a field of many.
_ROUND_IN_CROP, _ROUND_IN_FIELD, _MANY_CELLS = 0.005, 0.06, 25
# This share is enough by itself, and oval cells reach it too.
_ROUND_ALONE = 0.17
# Red cells of any colour share one hue: nine pixels in ten lie within this angle of it, in radians.
_ONE_HUE = 0.2
# So is a solid purple area of this many red cells' squares.
_NUCLEUS = 0.2
# A red cell wins this share of a ring's votes, and such cells cover this share of the stain.
_RING, _RINGED_SHARE = 0.6, 0.1
# Stained plasma is paler than any nucleus, and spoils a field from this share of its stain.
_HAZE_DENSITY, _HAZE_SHARE = 0.35, 0.2
# Cells of 15 px must work, and are measured to within a pixel or two.
_MIN_RBC_PX = 12

_NO_SMEAR = "This does not look like the thin part of a stained blood smear."
_TOO_PALE = "This does not look like a blood smear, or its stain is too pale to show the cells."


class UnusableFieldError(ValueError):
    """The frame holds nothing to segment; the message says why."""


def check_exposure(rgb: RGB, glass: Glass) -> None:
    """Raise unless there is a lit picture."""
    if min(rgb.shape[:2]) < _MIN_SIDE_PX:
        raise UnusableFieldError("The image is too small to hold a cell.")
    if glass.colors.mean() < _BLACK_LEVEL:
        raise UnusableFieldError(
            "The field is black; check the lamp, the exposure and the light-path rod."
        )


def check_smear(
    rgb: RGB, glass: Glass, density: Gray, census: Census, scale: Scale | None
) -> Scale:
    """Raise unless the field shows cells on glass, and large enough ones.

    `density` is a coarse sample of the frame. The usual pink and purple need little evidence of
    cells. Any other colour, and a stain whose contrast was stretched, needs more.
    """
    channels = (density * ~is_black(density)[..., None]).reshape(-1, 3).T.copy()
    if glass.hidden is not None:
        grid = Window(0, 0, *glass.frame_shape, (len(density), density.shape[1]))
        channels = channels[:, grid.sample_overview(glass.hidden, rgb.shape).ravel() < 128]
    red, green, blue = channels
    stained = green > _STAINED
    dyed = stained & (green > 0.52 * (red + blue)) & (1.35 * green > blue)
    is_dust = stained.sum() <= _DUST_SHARE * green.size
    is_usual = dyed.sum() > _MIN_DYED_SHARE * stained.sum() or (is_dust and dyed.any())
    refusal = (
        _empty(glass)
        if is_dust
        else UnusableFieldError(_TOO_PALE if is_mostly_pale(density) else _NO_SMEAR)
    )

    if scale is None or not stained.any() or not (is_dust or _is_backlit(glass, channels)):
        raise refusal
    if not (is_usual or (_has_one_hue(channels.T[stained & ~dyed]) and _has_color(rgb))):
        raise refusal
    if scale.rbc_diameter_px < _MIN_RBC_PX:
        if is_dust or not is_usual:
            raise refusal
        raise UnusableFieldError(
            "The red cells are too small: they must be 15 px across; use a stronger objective."
        )
    cells_per_sample = (
        math.prod(glass.frame_shape) / density[..., 0].size / scale.rbc_diameter_px**2
    )
    is_crowded = stained.sum() * cells_per_sample > _MANY_CELLS
    if census.round_share < (_ROUND_IN_FIELD if is_crowded else _ROUND_IN_CROP):
        raise UnusableFieldError(_NO_SMEAR)
    if is_crowded and census.round_share < _ROUND_ALONE and _is_hazy(rgb, glass, census, scale):
        raise UnusableFieldError(
            "The glass between the cells is stained; move to a thinner part of the film, or rinse"
            " the slide."
        )
    if is_usual and glass.gain == 1:
        return scale
    nuclear = shapes.as_mask((purple(density) > 2 * _STAINED) & (density[..., 1] > density[..., 0]))
    nuclei = np.count_nonzero(shapes.morph(nuclear, cv2.MORPH_OPEN, 3)) * cells_per_sample
    if nuclei < _NUCLEUS and (is_dust or not _has_round_cells(rgb, glass, census, scale)):
        raise refusal
    return scale


def _is_backlit(glass: Glass, channels: Gray) -> bool:
    """Whether the picture is of something on clear glass, under a fairly even lamp."""
    return bool(
        (np.abs(channels).max(axis=0) < _STAINED).mean() >= _MIN_GLASS_SHARE
        and (channels[::2].min(axis=0) < -MIN_DENSITY).mean() <= _MAX_BRIGHTER_SHARE
        and glass.colors[..., 1].min() >= _DARKEST_CORNER * glass.colors[..., 1].max()
    )


def _has_one_hue(densities: Gray) -> bool:
    lengths = np.linalg.norm(densities, axis=1)
    hue = median(densities / lengths[:, None])
    across = np.linalg.norm(np.cross(densities, hue), axis=1)
    return bool((across < MIN_DENSITY + _ONE_HUE * lengths).mean() > 0.9)


def _has_color(rgb: RGB) -> bool:
    """Even grey cells under a white lamp leave a colour camera's channels unequal."""
    sample = rgb[::8, ::8]
    return bool((sample != sample[..., :1]).any())


def _has_round_cells(rgb: RGB, glass: Glass, census: Census, scale: Scale) -> bool:
    """Whether outlines of a red cell's size explain the stain, even where the cells overlap."""
    if census.has_red_cells and census.round_share > _ROUND_ALONE:
        return True
    window = Window.whole(rgb.shape, WORKING_RBC_PX / scale.rbc_diameter_px)
    green = absorbed(optical_density(glass.flatten(rgb, window))[..., 1], census.rbc_density)
    rings = len(shapes.peaks(ring_votes(green), WORKING_RBC_PX / 3, _RING))
    stained_px = int(np.count_nonzero(green > 0.5))
    return rings > 1 and rings * WORKING_RBC_AREA_PX > _RINGED_SHARE * stained_px


def _is_hazy(rgb: RGB, glass: Glass, census: Census, scale: Scale) -> bool:
    """Whether broad, pale purple areas outweigh the nuclei and are much of what is stained."""
    window = Window.whole(rgb.shape, WORKING_RBC_PX / 2 / scale.rbc_diameter_px)
    density = optical_density(glass.flatten(rgb, window, average=True))
    stained, pale = density[..., 1] > MIN_DENSITY, density[..., 1] < _HAZE_DENSITY
    dyed = stained & (hue_distance(density, census.rbc_density) > 2 * HUE_STEP)
    haze = np.count_nonzero(shapes.morph(shapes.as_mask(dyed & pale), cv2.MORPH_OPEN, 5))
    return bool(haze > max((dyed & ~pale).sum(), _HAZE_SHARE * stained.sum()))


def _empty(glass: Glass) -> UnusableFieldError:
    if glass.colors.mean() > _SATURATED_LEVEL:
        return UnusableFieldError("The field is saturated; shorten the exposure or dim the lamp.")
    return UnusableFieldError("The field is blank; move to the smear, or focus.")
