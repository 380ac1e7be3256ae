"""What the microscope and the camera add: blur, vignetting, exposure and noise."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_wbc.types import RGB

# The blur's deviation for each µm out of focus; past the limit nothing is left to see.
_BLUR_PER_DEFOCUS = 0.35
_MAX_BLUR_UM = 5.0
# A wider blur is made on a shrunken image, so that any focus costs about the same.
_MAX_DIRECT_BLUR_PX = 1.5
# The share of the light that is lost in the corners.
_VIGNETTING = 0.10
# In grey levels of 255: a scientific colour camera in good light.
_NOISE_LEVELS = 1.6
_NOISE_SAMPLES = 2**20


def blur_px(defocus_um: float, pixel_size_um: float) -> float:
    """The deviation of the blur that far from focus."""
    return min(_BLUR_PER_DEFOCUS * abs(defocus_um), _MAX_BLUR_UM) / pixel_size_um


def defocus(rgb: RGB, sigma_px: float) -> RGB:
    if sigma_px == 0:
        return rgb
    if sigma_px <= _MAX_DIRECT_BLUR_PX:
        return np.asarray(cv2.GaussianBlur(rgb, (0, 0), sigma_px), np.uint8)
    # Halving and doubling blur by about one pixel each.
    half = defocus(np.asarray(cv2.pyrDown(rgb), np.uint8), math.sqrt(sigma_px**2 - 2) / 2)
    return np.asarray(cv2.pyrUp(half, dstsize=rgb.shape[1::-1]), np.uint8)


def smear(rgb: RGB, by_px: tuple[float, float]) -> RGB:
    """The mean picture while the slide moves that far in x and y, centred on the middle."""
    radius = math.ceil(max(map(abs, by_px)) / 2)
    if radius == 0:
        return rgb
    x, y = np.outer(by_px, np.linspace(-0.5, 0.5, 16 * radius))
    kernel = np.histogram2d(y, x, [np.arange(-radius - 0.5, radius + 1)] * 2)[0]
    return np.asarray(cv2.filter2D(rgb, -1, kernel / kernel.sum()), np.uint8)


def photograph(rgb: RGB, exposure: float, noise_seed: int) -> RGB:
    """A new image: the light that passed the slide, as the camera records it."""
    rows, cols = rgb.shape[:2]
    lit = cv2.multiply(rgb, _illumination(rows, cols), scale=exposure / 255)
    # Each row takes its own stretch of noise: a shifted sheet of it would look like movement.
    stretches = sliding_window_view(_noise(), 3 * cols)
    starts = np.random.default_rng(noise_seed % 2**64).integers(len(stretches), size=rows)
    noise = stretches[starts].reshape(rgb.shape)
    return np.asarray(cv2.addWeighted(lit, 1, noise, 1, -128, dst=lit), np.uint8)


@lru_cache(2)
def _illumination(rows: int, cols: int) -> RGB:
    y, x = np.ogrid[:rows, :cols]
    off_axis = ((y - rows // 2) ** 2 + (x - cols // 2) ** 2) / ((rows**2 + cols**2) / 4)
    light = np.rint(255 * (1 - _VIGNETTING * off_axis)).astype(np.uint8)
    return np.dstack([light] * 3)


@cache
def _noise() -> RGB:
    """Gaussian noise about 128."""
    levels = np.random.default_rng(0).normal(128, _NOISE_LEVELS, _NOISE_SAMPLES)
    return np.rint(levels).astype(np.uint8)
