"""From a camera's own pixels to RGB."""

from typing import Any

import cv2
from numpy.typing import NDArray

from napari_wbc.io.setups import BAYER_PATTERNS, Colors
from napari_wbc.microscope.errors import MicroscopeError
from napari_wbc.pixels import to_rgb8
from napari_wbc.types import RGB

_DEMOSAIC = {
    Colors.RGGB: cv2.COLOR_BayerRGGB2RGB,
    Colors.GRBG: cv2.COLOR_BayerGRBG2RGB,
    Colors.GBRG: cv2.COLOR_BayerGBRG2RGB,
    Colors.BGGR: cv2.COLOR_BayerBGGR2RGB,
}


def check_colors(components: int, colors: Colors) -> None:
    """Raise MicroscopeError for grey frames, unless their Bayer pattern has been chosen."""
    if components == 1 and colors not in BAYER_PATTERNS:
        raise MicroscopeError(
            "The camera gives grey or raw Bayer frames; choose its Bayer pattern under Set-up, or"
            " set its PixelType to an RGB mode."
        )


def to_rgb(raw: NDArray[Any], components: int, bit_depth: int, colors: Colors) -> RGB:
    check_colors(components, colors)
    if components == 1:
        raw = cv2.cvtColor(raw, _DEMOSAIC[colors])
    elif raw.ndim == 2:
        # A C++ adapter packs blue, green, red and a spare channel into one integer.
        channels = raw.view(f"u{raw.itemsize // 4}").reshape(*raw.shape, 4)
        raw = cv2.cvtColor(channels, cv2.COLOR_BGRA2RGB)
    if colors is Colors.BGR:
        raw = cv2.cvtColor(raw, cv2.COLOR_BGR2RGB)
    return to_rgb8(raw, bit_depth=bit_depth)
