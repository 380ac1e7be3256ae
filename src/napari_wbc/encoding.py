"""Images as the bytes of a JPEG or a PNG."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.types import RGB


def jpeg(rgb: RGB, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    # Colour at full resolution, since granules are told by theirs.
    sampling = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, *sampling])[1].tobytes()


def png(image: NDArray[np.uint8]) -> bytes:
    """Of an RGB image or a mask."""
    return cv2.imencode(".png", _swap_red_and_blue(image))[1].tobytes()


def decode(data: bytes) -> NDArray[np.uint8]:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data else None
    if image is None:
        raise ValueError("a picture cannot be decoded")
    return _swap_red_and_blue(np.asarray(image, np.uint8))


def _swap_red_and_blue(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2BGR)) if image.ndim == 3 else image
