"""What goes wrong at a stranger's microscope, applied to good images."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from napari_wbc import Segmentation, segment
from napari_wbc.evaluation import Segmenter
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM
from napari_wbc.types import RGB


def lit(rgb: RGB, gains: tuple[float, ...] | float | np.ndarray) -> RGB:
    return (rgb * np.asarray(gains, np.float32)).clip(0, 255).round().astype(np.uint8)


def vignetted(rgb: RGB, loss: float) -> RGB:
    y, x = (np.linspace(-1, 1, side) for side in rgb.shape[:2])
    return lit(rgb, (1 - loss * (y[:, None] ** 2 + x**2) / 2)[..., None])


def clipped(rgb: RGB) -> RGB:
    """The lamp is turned up until the glass's green is a tenth past white."""
    return lit(rgb, 1.1 * 255 / np.percentile(rgb[..., 1], 90))


def as_jpeg(rgb: RGB, quality: int) -> RGB:
    encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def misjudged(rgb: RGB, factor: float) -> Segmentation:
    """Segment with a pixel size that makes the red cells seem `factor` times as large."""
    diameter_px = segment(rgb, method="kmeans").rbc_diameter_px
    return segment(rgb, pixel_size_um=diameter_px and RBC_DIAMETER_UM / (factor * diameter_px))


def _after(change: Callable[[RGB], RGB]) -> Segmenter:
    return lambda rgb: segment(change(rgb))


DISTURBED: dict[str, Segmenter] = {
    "lamp at half": _after(partial(lit, gains=0.5)),
    "lamp clipped": _after(clipped),
    "warm": _after(partial(lit, gains=(1, 0.88, 0.7))),
    "cold": _after(partial(lit, gains=(0.7, 0.88, 1))),
    "30% vignetting": _after(partial(vignetted, loss=0.3)),
    "JPEG quality 60": _after(partial(as_jpeg, quality=60)),
    "halved": _after(partial(cv2.resize, dsize=None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)),
    "doubled": _after(partial(cv2.resize, dsize=None, fx=2, fy=2)),
    "scale 25% too small": partial(misjudged, factor=0.75),
    "scale 25% too large": partial(misjudged, factor=1.25),
}
