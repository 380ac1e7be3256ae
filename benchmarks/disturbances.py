"""What goes wrong at a stranger's microscope, applied to good images."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from napari_wbc import Segmentation, examine, segment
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


def smudged(rgb: RGB, rng: np.random.Generator) -> RGB:
    """The crop with its middle cell burst, in a way that training does not use.

    The cytoplasm goes. The nucleus is pushed outwards by a different amount in each direction, and
    its stain is spread over the larger area.
    """
    found = segment(rgb)
    middle = np.divide(rgb.shape[:2], 2)
    if not found.cells:
        return rgb
    cell = min(found.cells, key=lambda cell: np.linalg.norm(cell.centroid - middle))
    nucleus = (found.nucleus == cell.label).astype(np.float32)
    body = cv2.dilate(nucleus + (found.cytoplasm == cell.label), np.ones((9, 9), np.uint8))
    glass = np.percentile(rgb[::4, ::4], 90, axis=(0, 1)).astype(np.float32)
    density = np.log(glass / np.maximum(rgb, 8))
    offsets = np.indices(rgb.shape[:2], np.float32) - np.float32(cell.centroid)[:, None, None]
    angle, spread = np.arctan2(*offsets), rng.uniform(1.1, 1.45)
    lobes = sum(
        rng.normal(0, 0.14 / n) * np.cos(n * angle + rng.uniform(0, 7)) for n in range(1, 9)
    )
    rows, cols = offsets / (spread * np.exp(lobes)) + np.float32(cell.centroid)[:, None, None]
    stain = density * cv2.GaussianBlur(nucleus, (0, 0), 1)[..., None] / spread**1.5
    stain = cv2.remap(stain, cols.astype("f4"), rows.astype("f4"), cv2.INTER_LINEAR)
    rest = density * (1 - cv2.GaussianBlur(body, (0, 0), 1.5))[..., None]
    return (glass * np.exp(-rest - stain)).clip(0, 255).round().astype(np.uint8)


def misjudged(rgb: RGB, factor: float) -> Segmentation:
    """Examine with a pixel size that makes the red cells seem `factor` times as large."""
    diameter_px = segment(rgb, method="kmeans").rbc_diameter_px
    return examine(rgb, pixel_size_um=diameter_px and RBC_DIAMETER_UM / (factor * diameter_px))


def _after(change: Callable[[RGB], RGB]) -> Segmenter:
    return lambda rgb: examine(change(rgb))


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
