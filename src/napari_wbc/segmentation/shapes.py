"""Binary shapes, in OpenCV and Numba. A mask is uint8, and anything but 0 is inside."""

from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.runs import areas_of, connected_runs, fill_gaps, painted, runs_of

Mask: TypeAlias = NDArray[np.uint8]
Gray: TypeAlias = NDArray[np.float32]
Ids: TypeAlias = NDArray[np.int32]


def as_mask(inside: NDArray[np.bool_]) -> Mask:
    return inside.view(np.uint8)


@compiled
def pixels_of(mask: Mask) -> NDArray[np.intp]:
    """(row, col) of each pixel inside."""
    count = 0
    pixels = np.empty((np.count_nonzero(mask) + 1, 2), np.intp)
    for row in range(mask.shape[0]):
        for col in range(mask.shape[1]):
            pixels[count, 0], pixels[count, 1] = row, col
            count += mask[row, col] > 0
    return pixels[:count]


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
    distance = np.asarray(cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)
    # With no outside at all, OpenCV gives the largest float.
    return distance if distance[0, 0] < sum(mask.shape) else np.full_like(distance, sum(mask.shape))


def roundness(edge: cv2.typing.MatLike, area_px: float) -> float:
    """The share of the smallest circle round an outline that this area fills."""
    return float(area_px / (np.pi * max(cv2.minEnclosingCircle(edge)[1], 0.5) ** 2))


def components(mask: Mask) -> tuple[Ids, int]:
    """An id for each connected part, and the number of ids with 0."""
    runs, count = connected_runs(np.ascontiguousarray(mask), True)
    return painted(runs, (len(mask), mask.shape[1])), count


def parts_touching(mask: Mask, seeds: Mask) -> Mask:
    """The connected parts of `mask` that overlap `seeds`."""
    ids, count = components(mask)
    keep = np.zeros(count, np.uint8)
    keep[ids[seeds > 0]] = 1
    keep[0] = 0
    return keep.take(ids)


def drop_specks(mask: Mask, min_area_px: float) -> Mask:
    ids, count = components(mask)
    keep = as_mask(areas(ids, count) >= min_area_px)
    keep[0] = 0
    return keep.take(ids)


def areas(ids: Ids, count: int) -> NDArray[np.int64]:
    """The area of each id below `count`, with 0 for the id 0."""
    return areas_of(runs_of(ids), count)


def fill_holes(mask: Mask, max_area_px: float = np.inf, min_roundness: float = 0.0) -> Mask:
    """Fill the holes up to an area.

    Roundness compares moments of inertia: 1 for a disc, 0.8 for an oval of 2 : 1, and less for
    the spiky gap between three discs.
    """
    filled, (gaps, count) = as_mask(mask > 0), connected_runs(as_mask(mask == 0), False)
    fill_gaps(filled, gaps, count, float(min(max_area_px, mask.size)), float(min_roundness))
    return filled


def peaks(height: Gray, spacing_px: float, min_height: float) -> NDArray[np.intp]:
    """(row, col) of the points that are highest within `spacing_px`; of equals, the first."""
    return _peaks(np.ascontiguousarray(height), max(round(spacing_px), 1), np.float32(min_height))


@compiled
def _peaks(height: Gray, reach: int, least: np.float32) -> NDArray[np.intp]:
    rows, cols = height.shape
    found, count = np.empty(((rows // reach + 1) * (cols // reach + 1), 2), np.intp), 0
    crests = np.zeros(cols // 8 * 8 + 8, np.bool_)
    eights = crests.view(np.uint64)
    for row in range(rows):
        above, here, below = height[max(row - 1, 0)], height[row], height[min(row + 1, rows - 1)]
        for col in range(cols):
            crests[col] = (
                (here[col] >= least) & (here[col] >= above[col]) & (here[col] >= below[col])
            )
        for col in range(1, cols - 1):
            crests[col] &= (here[col] > here[col - 1]) & (here[col] >= here[col + 1])
        for index in range(len(eights)):
            if eights[index]:
                for col in range(8 * index, 8 * index + 8):
                    if crests[col] and _is_highest(height, row, col, reach):
                        found[count, 0], found[count, 1] = row, col
                        count += 1
    return found[:count]


@compiled
def _is_highest(height: Gray, row: int, col: int, reach: int) -> bool:
    own, left = height[row, col], max(col - reach, 0)
    for r in range(max(row - reach, 0), min(row + reach + 1, len(height))):
        line, beaten = height[r, left : col + reach + 1], False
        for c in range(len(line)):
            earlier = (r < row) | ((r == row) & (c + left < col))
            beaten |= (line[c] > own) | (earlier & (line[c] == own))
        if beaten:
            return False
    return True


@compiled
def discs(shape: tuple[int, int], centers: NDArray[np.intp], radii: Gray) -> Ids:
    """A disc round each (row, col), with ids from 1. Where they overlap, the nearer centre wins."""
    ids = np.zeros(shape, np.int32)
    for index in range(len(centers)):
        row, col, reach = centers[index, 0], centers[index, 1], int(radii[index])
        for r in range(max(row - reach, 0), min(row + reach + 1, shape[0])):
            for c in range(max(col - reach, 0), min(col + reach + 1, shape[1])):
                away, other = (r - row) ** 2 + (c - col) ** 2, ids[r, c] - 1
                if away <= radii[index] ** 2 and (
                    other < 0 or away < (r - centers[other, 0]) ** 2 + (c - centers[other, 1]) ** 2
                ):
                    ids[r, c] = index + 1
    return ids


@compiled
def watershed(markers: Ids, mask: Mask) -> Ids:
    """Flood `mask` from its markers at an even pace; 0 outside, and in parts with no marker."""
    rows, cols = mask.shape
    width = cols + 2
    # -1 is outside, also in a frame round the image, and 0 is still dry.
    framed = np.full((rows + 2, width), -1, np.int32)
    for row in range(rows):
        for col in range(cols):
            framed[row + 1, col + 1] = markers[row, col] if mask[row, col] else -1
    ids, queue = framed.reshape(-1), np.empty(rows * cols + 1, np.uint32)
    # Unsigned places spare Numba its checks, and adding a condition spares the processor a guess.
    start = end = np.uint64(0)
    for seed in range(width, (rows + 1) * width):
        queue[end] = seed
        end += np.uint64(ids[seed] > 0)
    while start < end:
        at = np.int64(queue[start])
        label, start = ids[np.uint64(at)], start + np.uint64(1)
        for step in (-width, -1, 1, width):
            near = np.uint64(at + step)
            dry = ids[near] == 0
            ids[near] += label * dry
            queue[end] = near
            end += np.uint64(dry)
    flooded = np.empty((rows, cols), np.int32)
    for row in range(rows):
        for col in range(cols):
            flooded[row, col] = max(framed[row + 1, col + 1], 0)
    return flooded
