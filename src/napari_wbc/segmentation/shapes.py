"""Binary shapes, in OpenCV for speed. A mask is uint8, and anything but 0 is inside."""

from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.uint8]
Gray: TypeAlias = NDArray[np.float32]
Ids: TypeAlias = NDArray[np.int32]


def as_mask(inside: NDArray[np.bool_]) -> Mask:
    return inside.view(np.uint8)


def pixels_of(mask: Mask) -> NDArray[np.intp]:
    """(row, col) of each pixel inside."""
    return np.column_stack(np.divmod(np.flatnonzero(mask > 0), mask.shape[1]))


def morph(mask: Mask, operation: int, diameter_px: float) -> Mask:
    """One of OpenCV's morphological operations, with a disc."""
    return np.asarray(cv2.morphologyEx(mask, operation, disc(round((diameter_px - 1) / 2))), "u1")


@cache
def disc(radius_px: int) -> Mask:
    rows, cols = np.indices((2 * radius_px + 1,) * 2) - radius_px
    return as_mask(np.hypot(rows, cols) <= radius_px + 0.4)


def blur(image: Gray, sigma_px: float) -> Gray:
    size = 2 * round(2.5 * sigma_px) + 1
    return np.asarray(cv2.GaussianBlur(image, (size, size), sigma_px), np.float32)


def depth(mask: Mask) -> Gray:
    """Each pixel's distance to the outside. A shape is taken to go on past the image's edge."""
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(cv2.min(distance, sum(mask.shape)), np.float32)


def components(mask: Mask) -> tuple[Ids, NDArray[np.int32]]:
    """Label the connected parts; row i of the table is (left, top, width, height, area) of id i."""
    _, ids, table, _ = cv2.connectedComponentsWithStats(mask)
    return np.asarray(ids, np.int32), np.asarray(table, np.int32)


def parts_touching(mask: Mask, seeds: Mask) -> Mask:
    """The connected parts of `mask` that overlap `seeds`."""
    ids, table = components(mask)
    keep = np.zeros(len(table), np.uint8)
    keep[ids[seeds > 0]] = 1
    keep[0] = 0
    return keep.take(ids)


def drop_specks(mask: Mask, min_area_px: float) -> Mask:
    ids, table = components(mask)
    keep = as_mask(table[:, cv2.CC_STAT_AREA] >= min_area_px)
    keep[0] = 0
    return keep.take(ids)


def fill_holes(mask: Mask, max_area_px: float = np.inf, min_roundness: float = 0.0) -> Mask:
    """Fill the holes up to an area. Roundness is 4π area / perimeter², near 0.9 for a circle."""
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    filled = as_mask(mask > 0)
    for index in np.flatnonzero(tree[0, :, 3] >= 0).tolist() if contours else ():
        hole = contours[index]
        area = cv2.contourArea(hole)
        if (
            area <= max_area_px
            and 4 * np.pi * area >= min_roundness * cv2.arcLength(hole, True) ** 2
        ):
            cv2.fillPoly(filled, [hole], 1)
    return filled


def peaks(height: Gray, spacing_px: float, min_height: float) -> NDArray[np.intp]:
    """(row, col) of the points that are highest within `spacing_px`; one for each plateau."""
    # The faint slope breaks ties.
    rows, cols = height.shape
    sloped = height + (np.arange(rows, dtype="f4") % 64 * 1.7e-5)[:, None]
    sloped += np.arange(cols, dtype="f4") % 64 * 1e-5
    top = cv2.dilate(sloped, np.ones((2 * round(spacing_px) + 1,) * 2, np.uint8))
    found = np.flatnonzero((sloped >= top) & (height >= min_height))
    return np.column_stack(np.divmod(found, cols))


def watershed(markers: Ids, mask: Mask) -> Ids:
    """Flood `mask` from its markers at an even pace; 0 outside, and in parts with no marker."""
    outside = np.iinfo(np.int32).max
    # OpenCV floods across small steps in colour first, and spends the outermost pixels on a border.
    ids = np.full(np.add(mask.shape, 4), outside, np.int32)
    np.copyto(ids[2:-2, 2:-2], markers, where=mask > 0)
    cv2.watershed(cv2.cvtColor(as_mask(ids != outside), cv2.COLOR_GRAY2RGB), ids)
    ids[ids == outside] = 0
    # The ridges, which OpenCV marks -1, go to a neighbour.
    flat, width = ids.ravel(), mask.shape[1] + 4
    ridges = np.flatnonzero(flat[2 * width : -2 * width] < 0) + 2 * width
    around = np.add.outer([-width, 0, width], [-1, 0, 1]).reshape(-1, 1)
    flat[ridges] = flat.take(ridges + around).max(axis=0, initial=0)
    return np.asarray(ids[2:-2, 2:-2] * (mask > 0), np.int32)
