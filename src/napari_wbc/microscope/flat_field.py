"""The picture of bare glass. Dividing by it removes vignetting, the lamp's colour and dust."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.io.setups import FlatField
from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.types import RGB

# Enough for nearly every pixel to show bare glass several times, where cells cover two thirds.
MOVING_VIEWS = 48
# Cells only darken, and may cover more than half: so the median is of the brightest views.
_BRIGHTEST = 9
# Views of different places differ by 1.1 times their own contrast, on average.
_NEW_VIEW = 0.6
_THUMBNAIL = (160, 120)
# Dust is grey, and a stain takes this much more from green than from red and blue.
_STAIN_DENSITY = 0.04
# Half of one white cell, in a field at 100x.
_MAX_STAINED_SHARE = 0.005
_MAX_CLIPPED_SHARE, _CLIPPED_LEVEL = 0.02, 254
# Darker glass than this is mostly noise, which dividing would magnify.
_MIN_LEVEL = 50
# The black round an eyepiece's field, or an opaque speck, holds nothing to bring back.
_MAX_GAIN = 8
_GAIN_BITS, _HALF, _WHITE = np.uint32(12), np.uint32(2**11), np.uint32(255)


def corrected(rgb: RGB, flat_field: FlatField) -> RGB:
    flat = np.empty_like(rgb)
    _multiply(rgb.ravel(), flat_field.ravel(), flat.ravel())
    return flat


@compiled
def _multiply(levels: RGB, gains: FlatField, out: RGB) -> None:
    """OpenCV is quick only with gains of 8 bits, whose steps would show as rings."""
    for i in range(len(out)):
        product = np.uint32(np.uint32(levels[i]) * np.uint32(gains[i]) + _HALF)
        out[i] = min(np.uint32(product >> _GAIN_BITS), _WHITE)


def is_empty(rgb: RGB) -> bool:
    """Whether nothing stained is in view, however far out of focus."""
    red, green, blue = np.log1p(_thumbnail(rgb)).transpose(2, 0, 1)
    stain = (red + blue) / 2 - green
    return bool((np.abs(_detail(stain)) > _STAIN_DENSITY).mean() < _MAX_STAINED_SHARE)


class EmptyField:
    """Takes the mean of a few frames of bare glass."""

    def __init__(self, views: int = 8) -> None:
        self.views, self.seen = views, 0
        self._sum: NDArray[Any] | float = 0.0

    def add(self, rgb: RGB) -> None:
        if not is_empty(rgb):
            raise MicroscopeError(
                "There are cells in view; move to bare glass beside the smear, or use a moving"
                " slide."
            )
        self._sum = self._sum + rgb.astype(np.float32)
        self.seen += 1

    def flat_field(self) -> FlatField:
        return _finish(np.asarray(self._sum) / self.seen)


class MovingSlide:
    """Takes each pixel's median over different places of a smear, each place once."""

    def __init__(self, views: int = MOVING_VIEWS) -> None:
        self.views, self.seen = views, 0
        self._places: list[NDArray[Any]] = []
        self._brightest: list[NDArray[Any]] = []

    def add(self, rgb: RGB) -> None:
        place = _detail(_thumbnail(rgb)[..., 1])
        if any(np.abs(place - other).mean() < _NEW_VIEW * place.std() for other in self._places):
            return
        self._places.append(place)
        self.seen += 1
        # One step of an insertion sort, for all pixels at once.
        view: NDArray[Any] = rgb
        for rank, kept in enumerate(self._brightest):
            self._brightest[rank], view = np.maximum(kept, view), np.minimum(kept, view)
        if len(self._brightest) < _BRIGHTEST:
            self._brightest.append(view)

    def flat_field(self) -> FlatField:
        median = self._brightest[len(self._brightest) // 2]
        # A few specks never showed glass.
        return _finish(cv2.medianBlur(median, 5).astype(np.float32))


def _finish(glass: NDArray[Any]) -> FlatField:
    brightest = glass[::4, ::4].max(axis=2)
    level = float(np.percentile(brightest, 99.9))
    if (brightest >= _CLIPPED_LEVEL).mean() > _MAX_CLIPPED_SHARE:
        raise MicroscopeError("The glass is saturated; shorten the exposure, then try again.")
    if level < _MIN_LEVEL:
        raise MicroscopeError("The glass is too dark; turn the lamp up, then try again.")
    # The brightest glass keeps its level, so that the picture still follows the exposure.
    gains = level / np.maximum(cv2.GaussianBlur(glass, (0, 0), 1), 1)
    gains[gains.min(axis=2) > _MAX_GAIN] = 1
    return np.asarray(np.rint(np.minimum(gains, _MAX_GAIN) * 2**_GAIN_BITS), np.uint16)


def _thumbnail(rgb: RGB) -> NDArray[np.float32]:
    return cv2.resize(rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)


def _detail(image: NDArray[Any]) -> NDArray[Any]:
    """What is left without the lamp's slow changes across the field."""
    return np.asarray(image - cv2.GaussianBlur(image, (0, 0), 10))
