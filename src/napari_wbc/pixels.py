"""The door for arrays: check an image, and bring it to contiguous 8-bit RGB."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_wbc.types import RGB

MAX_PIXELS = 200_000_000
"""Ten times the largest microscope camera: an image this big is a whole slide, not a field."""

BIT_DEPTHS = (8, 10, 12, 14, 16)
"""What cameras store in 16 bits, mostly without saying which."""

GLASS_QUANTILE, PAINT_OVER_GLASS = 0.95, 4
"""Nothing on a slide is so many times as bright as its glass: that is a burnt-in scale bar."""

FLOAT_OVERSHOOT = 0.25
"""Resampling and sharpening take floats past black and white, by up to this share of the range."""

GREY = "The image is grey; cells are told apart by colour, so it needs RGB."

BLANK_DEVIATION = 4
"""In levels. An empty or black field may well be neutral, but it shows no more than its noise."""


class UnfitImageError(ValueError):
    """The pixels are not those of one colour image of a field."""


def to_rgb8(array: ArrayLike, *, bit_depth: int | None = None) -> RGB:
    """Return an image as contiguous 8-bit RGB, with no copy if it already is.

    `array` is (rows, cols, 3) or (rows, cols, 4), in any memory layout; alpha is dropped. It is
    uint8, uint16, or float, either from 0 to 1 or in an integer image's range. `bit_depth` is the
    number of bits that a uint16 image uses; without it, the brightest light tells.

    Raises ValueError for anything else.

    >>> to_rgb8(np.full((1, 1, 3), 4095, np.uint16)).tolist()
    [[[255, 255, 255]]]
    """
    # The shape comes first, so that a lazy array is refused before it is loaded.
    check_shape(np.shape(array))
    pixels = np.asarray(array)
    if pixels.dtype.kind == "f":
        return _from_float(pixels[..., :3])
    if pixels.dtype == np.uint8:
        return _three_channels(pixels)
    if pixels.dtype.newbyteorder("=") == np.uint16:
        return _from_uint16(_three_channels(pixels.astype(np.uint16, copy=False)), bit_depth)
    raise UnfitImageError(f"The image holds {pixels.dtype}; convert it to uint8, uint16 or float.")


def check_shape(shape: tuple[int, ...]) -> None:
    """Raise ValueError unless this is the shape of one colour image, of a size we can hold."""
    if not shape:
        raise UnfitImageError("The image is not an array of pixels; read a file with read_image.")
    if 0 in shape:
        raise UnfitImageError(f"The image is empty: its shape is {shape}.")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 2)):
        raise UnfitImageError(GREY)
    if len(shape) != 3 or shape[2] not in (3, 4):
        raise UnfitImageError(
            f"The image has shape {shape}; one RGB image is (rows, cols, 3), or 4 with alpha."
        )
    if shape[0] * shape[1] >= MAX_PIXELS:
        raise UnfitImageError(
            f"The image has {shape[0] * shape[1] / 1e6:.0f} megapixels; cut it into fields of"
            f" under {MAX_PIXELS / 1e6:.0f}."
        )


def check_colored(rgb: RGB) -> None:
    """Raise ValueError for a grey picture that was saved in three equal channels."""
    sample = rgb[::8, ::8]
    if (sample == sample[..., :1]).all() and sample.std() > BLANK_DEVIATION:
        raise UnfitImageError(GREY)


def _three_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.flags.c_contiguous:
        return pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    # Channel by channel is several times faster than numpy's copy, whose inner loop is 3 long.
    return np.stack(
        [pixels[..., channel] for channel in range(3)],
        axis=-1,
        out=np.empty((*pixels.shape[:2], 3), pixels.dtype),
    )


def _from_uint16(pixels: NDArray[np.uint16], bit_depth: int | None) -> RGB:
    if bit_depth is None:
        used = _brightest_light(pixels).bit_length()
        bit_depth = next(depth for depth in BIT_DEPTHS if depth >= used)
    elif not 8 <= bit_depth <= 16:
        raise ValueError(f"The bit depth is {bit_depth}; a 16-bit image uses from 8 to 16 bits.")
    # A saturating right shift. It undoes both ways of widening 8 bits, shifting and stretching.
    step = 2.0 ** (8 - bit_depth)
    return cast(RGB, cv2.convertScaleAbs(pixels, alpha=step, beta=(step - 1) / 2))


def _brightest_light(pixels: NDArray[np.uint16]) -> int:
    glass = int(np.quantile(pixels[::8, ::8], GLASS_QUANTILE, method="higher"))
    brightest = int(pixels.max())
    return glass if brightest > PAINT_OVER_GLASS * glass else brightest


def _from_float(pixels: NDArray[np.floating]) -> RGB:
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise UnfitImageError("The image holds NaN or infinite values; replace them with numbers.")
    for white in (1, *(2**depth - 1 for depth in BIT_DEPTHS)):
        if high <= white * (1 + FLOAT_OVERSHOOT):
            break
    if low < -white * FLOAT_OVERSHOOT or high > white * (1 + FLOAT_OVERSHOOT):
        raise UnfitImageError(
            f"The image's values run from {low:g} to {high:g}; scale them to run from 0 to 1."
        )
    scaled = np.multiply(pixels, 255 / white, dtype=np.float32, order="C")
    return cast(RGB, cv2.convertScaleAbs(scaled.clip(min=0, out=scaled)))
