"""Corrections to the fitted glass, for fields that it does not describe."""

from dataclasses import replace

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.stains import MIN_DENSITY
from napari_wbc.segmentation.survey.glass import GLASS_LEVEL, Glass, optical_density
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

_OVERVIEW_PX, _TILES = 96, 8
# Glass is uneven if this share of its tiles are off by this optical density.
_UNEVEN_SHARE, _UNEVEN_DENSITY = 0.3, 0.06
# Shares of the light: what nothing in a very pale field absorbs, and what a nucleus should.
_PALE, _NUCLEUS = 0.28, 0.7
MAX_GAIN = 4.0
"""Stretching the contrast further would only amplify noise."""


def sample_density(rgb: RGB, glass: Glass) -> Gray:
    """The optical density on a coarse square grid over the frame."""
    window = Window(0, 0, rgb.shape[0], rgb.shape[1], (_OVERVIEW_PX, _OVERVIEW_PX))
    return optical_density(glass.flatten(rgb, window))


def is_uneven(density: Gray) -> bool:
    """Whether the brightest part of many tiles of `sample_density` is unlike the fitted glass."""
    side = _OVERVIEW_PX // _TILES
    tiles = density[..., 1].reshape(_TILES, side, _TILES, side).swapaxes(1, 2)
    brightest = np.sort(tiles.reshape(_TILES**2, -1))[:, side**2 // 10]
    return bool((np.abs(brightest) > _UNEVEN_DENSITY).mean() > _UNEVEN_SHARE)


def is_mostly_pale(density: Gray) -> bool:
    """Whether under a tenth of `sample_density` is clearly stained."""
    return bool((density[..., 1] > 1.5 * MIN_DENSITY).mean() < 0.1)


def stretched(rgb: RGB, glass: Glass, density: Gray) -> Glass | None:
    """Glass with the gain that restores a very pale stain. None if anything is well stained."""
    if density[..., 1].max() > -np.log(1 - 1.5 * _PALE):
        return None
    # The coarse grid can miss a field's one nucleus.
    window = Window.whole(rgb.shape, min(1, 3 * _OVERVIEW_PX / min(rgb.shape[:2])))
    darkest = 1 - cv2.blur(glass.flatten(rgb, window)[..., 1], (3, 3)).min() / GLASS_LEVEL
    if darkest > _PALE:
        return None
    return replace(glass, gain=_NUCLEUS / max(float(darkest), _NUCLEUS / MAX_GAIN))


def local_glass(rgb: RGB, glass: Glass, width_px: float) -> Glass:
    """Glass that follows glare and stained plasma: the field without what is narrower than this.

    That is a morphological closing, as in rolling-ball background subtraction.
    """
    window = Window.whole(rgb.shape, min(1, _OVERVIEW_PX / min(rgb.shape[:2])))
    light = window.sample_overview(glass.colors, rgb.shape).astype(np.float32)
    relative = shapes.blur(np.divide(window.sample(rgb, average=True), light, dtype="f4"), 0.5)
    if glass.hidden is not None:
        relative[window.sample_overview(glass.hidden, rgb.shape) > 0] = 0
    radius_px = max(1, round(width_px * window.zoom / 2))
    closed = cv2.morphologyEx(relative, cv2.MORPH_CLOSE, shapes.disc(radius_px))
    correction = shapes.blur(np.where(closed > 0, closed, 1).astype(np.float32), 1)
    size = np.maximum(window.shape, glass.colors.shape[:2])[::-1].tolist()
    colors = cv2.resize(glass.colors, size) * cv2.resize(correction, size)
    return replace(glass, colors=colors.round().clip(1, 255).astype(np.uint8))
