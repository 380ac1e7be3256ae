"""The orientation tag that TIFF and EXIF share."""

from typing import Any

from numpy.typing import NDArray

ORIENTATION_TAG = 274


def upright(pixels: NDArray[Any], orientation: int | None) -> NDArray[Any]:
    """Turn stored pixels as an image viewer would. Invalid tags, such as 0, change nothing."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
