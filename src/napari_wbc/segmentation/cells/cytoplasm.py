"""Grow cytoplasm outwards from a nucleus.

Its colour cannot be known beforehand (an eosinophil's is a red cell's), so it is learnt from a ring
round the nucleus. The outline is the smooth loop that best parts that colour from glass and red
cells, found by dynamic programming over rays from the cell's middle.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray, Mask

RBC_PX = 36
"""The red-cell diameter in the crops that this module takes."""
REACH_PX = 62
"""The radius of the largest monocyte."""

_RAYS = 40
_DIRECTIONS = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)
_STEPS = (_DIRECTIONS[:, None] * np.arange(REACH_PX)).astype(np.complex64)
# The ring starts past the nucleus's blurred edge. Glass and red cells are learnt further out.
_RING_PX, _FAR_PX = (3, 7), 0.75 * RBC_PX
# No colour is known better than this, in optical density.
_NOISE_COVARIANCE = np.eye(3) * 0.02**2
# A red cell's colour, thick or thin, strays from its hue by less than this share of its density.
_RBC_HUE_TOLERANCE = 0.15
# Costs, in pixels of certain cytoplasm: ending on an edge, and a step of one pixel between rays.
_EDGE_GAIN, _BEND_COST, _MAX_BEND_PX = 4.0, 0.15, 9
# Where colour cannot decide, a pixel near the nucleus is more likely cytoplasm than not.
_DOUBT_GAIN, _DOUBT_PX = 0.2, RBC_PX
# The palest rim of cytoplasm, as a share of its usual density.
_PALEST = 0.25


def grow_cytoplasm(density: Gray, nucleus: Mask, allowed: Mask, rbc_density: Gray) -> Mask:
    """The whole cell, within `allowed`. A second round learns from all that the first enclosed."""
    edges, _ = cv2.findContours(nucleus, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(edges))
    away = shapes.depth(1 - nucleus)
    cell = np.asarray(cv2.fillConvexPoly(np.zeros_like(nucleus), hull, 1), np.uint8)
    places = cv2.merge([away, cell.astype(np.float32), allowed.astype(np.float32)])
    sample, middle = shapes.as_mask(away < _RING_PX[1]), _middle(hull)
    for _ in range(2):
        steps = middle + _STEPS
        rays = steps.real.copy(), steps.imag.copy()
        gain = _gain(
            _along(rays, density), _along(rays, places), _along(rays, sample) > 0, rbc_density
        )
        ends = middle + _DIRECTIONS * _best_loop(gain)
        corners = np.rint(np.column_stack([ends.real, ends.imag]) * 16).astype(np.int32)
        sample = cell = (
            np.asarray(cv2.fillPoly(nucleus.copy(), [corners], 1, shift=4), "u1") & allowed
        )
        # Rays must start inside the nucleus's hull, the only part that is surely the cell's.
        better = _middle(corners) / 16
        if cv2.pointPolygonTest(hull, (better.real, better.imag), False) > 0:
            middle = better
    return cell


def _middle(polygon: cv2.typing.MatLike) -> complex:
    """As x + y·i."""
    left, top, width, height = cv2.boundingRect(polygon)
    return complex(left + (width - 1) / 2, top + (height - 1) / 2)


def _along(rays: tuple[Gray, Gray], image: cv2.typing.MatLike) -> Gray:
    return np.asarray(
        cv2.remap(image, *rays, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), "f4"
    )


def _gain(colors: Gray, places: Gray, sample: NDArray[np.bool_], rbc_density: Gray) -> Gray:
    """What the cell gains by ending at each point of each ray."""
    away, in_hull, allowed = places[..., 0], places[..., 1] > 0.5, places[..., 2] > 0.5
    green, far = colors[..., 1], allowed & (away > _FAR_PX)
    stained = green > max(rbc_density[1] / 2, 0.1)
    other = glass = _log_likelihood(colors, far & ~stained, np.zeros(3, np.float32))
    if rbc_density[1] > 0:
        off_hue = np.eye(3) - np.outer(rbc_density / rbc_density[1], (0, 1, 0))
        stray = _length(np.asarray(cv2.transform(colors, off_hue), np.float32))
        red_cells = far & stained & (stray < _RBC_HUE_TOLERANCE * green)
        other = np.maximum(glass, _log_likelihood(colors, red_cells, rbc_density))

    sample = sample & allowed & (away > _RING_PX[0])
    known = sample & (glass < glass.max() - 2)
    if np.count_nonzero(known) < max(8, np.count_nonzero(sample) / 4):
        # Mostly glass: a lymphocyte's thin rim, or cytoplasm as pale as glass.
        known = sample | ((away > 0) & (away <= 2))
    usual = np.array(cv2.mean(colors, known.view(np.uint8))[:3], np.float32)
    evidence = (_log_likelihood(colors, known, usual) - other) / 2
    evidence = np.minimum(evidence, 4 * (green / max(usual[1], 0.05) - _PALEST)).clip(-1, 1)
    evidence += _DOUBT_GAIN * (1 - away / _DOUBT_PX)
    evidence[in_hull | (away < 1.5)] = 1
    evidence[~allowed] = -2

    step = _length(np.asarray(cv2.Sobel(colors, cv2.CV_32F, 1, 0, ksize=1), np.float32))
    edge = np.minimum(2 * step / max(usual[1], rbc_density[1], 0.1), 1) * np.minimum(away / 4, 1)
    return np.asarray(np.cumsum(evidence, axis=1) + _EDGE_GAIN * edge, np.float32)


def _length(vectors: Gray) -> Gray:
    return np.asarray(np.sqrt((vectors * vectors) @ np.ones(3, np.float32)))


def _log_likelihood(colors: Gray, known: NDArray[np.bool_], expected: Gray) -> Gray:
    """Under a heavy-tailed fit to the known colours; with too few, round the expected colour."""
    if np.count_nonzero(known) < 8:
        mean, covariance = expected.astype(float), np.outer(expected, expected) / 16
    else:
        mean, covariance = _moments(colors.reshape(-1, 3), known.ravel())
    covariance = covariance + _NOISE_COVARIANCE
    distances = _squared_distances(colors.reshape(-1, 3), mean, cv2.invert(covariance)[1])
    tails = np.log1p(distances.reshape(known.shape) / 4)
    return np.asarray(-3.5 * tails - math.log(cv2.determinant(covariance)) / 2)


@compiled
def _moments(
    colors: Gray, known: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    mean, products, count = np.zeros(3), np.zeros((3, 3)), 0
    for index in range(len(colors)):
        if known[index]:
            count += 1
            for i in range(3):
                mean[i] += colors[index, i]
                for j in range(3):
                    products[i, j] += colors[index, i] * colors[index, j]
    for i in range(3):
        for j in range(3):
            products[i, j] = (products[i, j] - mean[i] * mean[j] / count) / count
    return mean / count, products


@compiled
def _squared_distances(
    colors: Gray, mean: NDArray[np.float64], inverse: cv2.typing.MatLike
) -> Gray:
    """Mahalanobis's."""
    distances = np.empty(len(colors), np.float32)
    for index in range(len(colors)):
        total = 0.0
        for i in range(3):
            for j in range(3):
                total += (colors[index, i] - mean[i]) * inverse[i, j] * (colors[index, j] - mean[j])
        distances[index] = total
    return distances


@compiled
def _best_loop(gain: Gray) -> Gray:
    """The radius on each ray that gains most in all. Going round more than once closes the loop."""
    rays, radii = gain.shape
    lead = rays // 5
    best = np.zeros((rays + 2 * lead + 1, radii), np.float32)
    came_from = np.zeros(best.shape, np.intp)
    for step in range(1, len(best)):
        for radius in range(radii):
            most = np.float32(-1e9)
            for before in range(
                max(radius - _MAX_BEND_PX, 0), min(radius + _MAX_BEND_PX + 1, radii)
            ):
                total = best[step - 1, before] - np.float32(_BEND_COST * (radius - before) ** 2)
                if total > most:
                    most, came_from[step, radius] = total, before
            best[step, radius] = most + gain[(step - 1 - lead) % rays, radius]
    path = np.full(len(best), best[-1].argmax())
    for step in range(len(best) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    loop = np.empty(rays, np.float32)
    for ray in range(rays):
        loop[ray] = (path[lead + ray] + 2 * path[lead + ray + 1] + path[lead + ray + 2]) / 4
    return loop
