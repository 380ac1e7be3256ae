"""The orientation tag that TIFF and EXIF share."""

import struct
from typing import Any

from numpy.typing import NDArray
from PIL import Image

ORIENTATION_TAG = 274


def exif_orientation(image: Image.Image) -> int | None:
    """None also where the EXIF block cannot be read, which spoils no pixel."""
    try:
        return image.getexif().get(ORIENTATION_TAG)
    except (SyntaxError, ValueError, struct.error):
        return None


def upright(pixels: NDArray[Any], orientation: int | None) -> NDArray[Any]:
    """Turn stored pixels as an image viewer would. Invalid tags, such as 0, change nothing."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
