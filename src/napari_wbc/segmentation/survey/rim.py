"""The rim of the field of view: a phone at the eyepiece sees a bright disc on black."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray, Mask, as_mask
from napari_wbc.types import RGB

# As shares of the brightest light: the surround is darker than this, and nearer to grey than the
# darkest nucleus.
_DARK, _GRAY = 0.3, 0.12
# Less than this share of the frame is a speck of dirt.
_MIN_SURROUND = 0.003
# Dark cells on the rim take less than the first share of an opening. A tint leaves the second.
_MAX_DENTS, _KEPT = 0.02, 0.75
# The light fades over no more than this share of the greatest distance from the rim.
_SOFT_SHARE = 0.3
# Light that is dimmer than this, or fades faster from one pixel to the next, cannot be made good.
_DIMMEST, _STEEPEST = 0.5, 0.06
_CORNERS = (0, 0, -1, -1), (0, -1, 0, -1)


def has_dark_corner(small: RGB) -> bool:
    """Quick to tell, and true of every picture with a rim."""
    return bool(small[_CORNERS].max(axis=1).min() < _DARK * small.max())


def distance_from_rim(overview: RGB, plain: NDArray[np.bool_]) -> Gray | None:
    """In pixels, and 0 on the surround. None where there is none but the `plain` margins."""
    brightest, darkest = overview.max(axis=2), overview.min(axis=2)
    light = np.percentile(brightest, 99)
    dark = as_mask((brightest < _DARK * light) & (brightest - darkest < _GRAY * light))
    corners = np.zeros_like(dark)
    corners[_CORNERS] = 1
    surround = shapes.parts_touching(dark, corners)
    # Stray light colours parts of the surround, which must leave a solid opening all the same.
    tinted = shapes.parts_touching(as_mask(overview[..., 1] < _DARK * light), surround)
    opening, inner = _opening(surround), _opening(tinted)
    if (inner & tinted).sum() < _MAX_DENTS * inner.sum() and inner.sum() > _KEPT * opening.sum():
        opening = inner
    if not opening.any():
        return None
    if ((opening == 0) & ~plain).mean() < _MIN_SURROUND:
        return None
    return np.asarray(cv2.distanceTransform(opening, cv2.DIST_L2, cv2.DIST_MASK_PRECISE), "f4")


def _opening(surround: Mask) -> Mask:
    """The convex hull of the largest lit part, so that a dark cell on the rim is inside it."""
    # Opening removes the letters of a label, and the bar beside them.
    lit = shapes.morph(1 - surround, cv2.MORPH_OPEN, 5)
    ids, count = shapes.components(lit)
    if count < 2:
        return lit
    hull = cv2.convexHull(cv2.findNonZero(as_mask(ids == shapes.areas(ids, count).argmax())))
    return np.asarray(cv2.fillConvexPoly(np.zeros_like(lit), hull, 1), np.uint8)


def is_clear_of_rim(distance: Gray) -> NDArray[np.bool_]:
    return np.asarray(distance > _SOFT_SHARE * distance.max())


def fading(relative: Gray, distance: Gray) -> tuple[Gray, Mask]:
    """The share of each colour's light that the rim lets by, and where too little is known.

    `relative` is the overview divided by the light that it would have without the rim. Glass is
    the brightest part of each ring.
    """
    rings = distance.round().astype(np.intp)
    shares = np.ones((max(2, round(_SOFT_SHARE * distance.max())), 3), np.float32)
    for ring in range(1, len(shares)):
        if len(colors := relative[rings == ring]):
            ranked = colors[np.argsort(colors[:, 1], kind="stable")]
            shares[ring] = ranked[len(ranked) * 3 // 4 :].mean(axis=0)
    shares /= np.maximum(shares[-1], 1e-3)
    shares[0] = 0
    green = shares[:, 1]
    lost = np.flatnonzero((green < _DIMMEST) | (np.gradient(green) > _STEEPEST * green))[-1]
    shares[: lost + 1] = shares[min(lost + 1, len(shares) - 1)]
    light = np.dstack([np.interp(distance, np.arange(len(shares)), share) for share in shares.T])
    return light.astype(np.float32), as_mask(rings <= lost)
