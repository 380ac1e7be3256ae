"""Grow cytoplasm outwards from a nucleus.

Its colour cannot be known beforehand (an eosinophil's is a red cell's), so it is learnt from a ring
round the nucleus. The outline is the smooth loop that best parts that colour from glass and red
cells, found by dynamic programming over rays from the cell's middle.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray, Mask

RBC_PX = 36
"""The red-cell diameter in the crops that this module takes."""
REACH_PX = 62
"""The radius of the largest monocyte."""

_RAYS = 40
_DIRECTIONS = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)
# The ring starts past the nucleus's blurred edge. Glass and red cells are learnt further out.
_RING_PX, _FAR_PX = (3, 7), 0.75 * RBC_PX
# No colour is known better than this, in optical density.
_NOISE = 0.02
# A red cell's colour, thick or thin, strays from its hue by less than this share of its density.
_RBC_HUE_TOLERANCE = 0.15
# Costs, in pixels of certain cytoplasm: ending on an edge, and a step of one pixel between rays.
_EDGE_GAIN, _BEND_COST = 4.0, 0.15
# Where colour cannot decide, a pixel near the nucleus is more likely cytoplasm than not.
_DOUBT_GAIN, _DOUBT_PX = 0.2, RBC_PX
# The palest rim of cytoplasm, as a share of its usual density.
_PALEST = 0.25


def grow_cytoplasm(density: Gray, nucleus: Mask, allowed: Mask, rbc_density: Gray) -> Mask:
    """The whole cell, within `allowed`. A second round learns from all that the first enclosed."""
    hull = cv2.convexHull(cv2.findNonZero(nucleus))
    away = shapes.depth(1 - nucleus)
    cell = np.asarray(cv2.fillConvexPoly(np.zeros_like(nucleus), hull, 1), np.uint8)
    places = cv2.merge([away, cell.astype(np.float32), allowed.astype(np.float32)])
    sample = away < _RING_PX[1]
    for _ in range(2):
        moments = cv2.moments(cell, binaryImage=True)
        center = complex(moments["m10"], moments["m01"]) / moments["m00"]
        if not places[round(center.imag), round(center.real), 1]:
            center = complex(*hull.mean(axis=(0, 1)))
        rays = center + _DIRECTIONS[:, None] * np.arange(REACH_PX)
        gain = _gain(
            _along(rays, density),
            _along(rays, places),
            _along(rays, sample.astype("f4")) > 0.9,
            rbc_density,
        )
        ends = center + _DIRECTIONS * _best_loop(gain)
        corners = np.rint(np.column_stack([ends.real, ends.imag]) * 16).astype(np.int32)
        cell = np.asarray(cv2.fillPoly(nucleus.copy(), [corners], 1, shift=4), np.uint8) & allowed
        sample = cell > 0
    return cell


def _along(rays: NDArray[np.complexfloating], image: cv2.typing.MatLike) -> Gray:
    x, y = rays.real.astype(np.float32), rays.imag.astype(np.float32)
    return np.asarray(
        cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), "f4"
    )


def _gain(colors: Gray, places: Gray, sample: NDArray[np.bool_], rbc_density: Gray) -> Gray:
    """What the cell gains by ending at each point of each ray."""
    away, in_hull, allowed = places[..., 0], places[..., 1] > 0.5, places[..., 2] > 0.5
    green, far = colors[..., 1], allowed & (away > _FAR_PX)
    stained = green > max(rbc_density[1] / 2, 0.1)
    other = glass = _log_likelihood(colors, colors[far & ~stained], np.zeros(3, np.float32))
    if rbc_density[1] > 0:
        stray = _length(colors - green[..., None] * (rbc_density / rbc_density[1]))
        red_cells = colors[far & stained & (stray < _RBC_HUE_TOLERANCE * green)]
        other = np.maximum(glass, _log_likelihood(colors, red_cells, rbc_density))

    sample = sample & allowed & (away > _RING_PX[0])
    known = sample & (glass < glass.max() - 2)
    if np.count_nonzero(known) < max(8, np.count_nonzero(sample) / 4):
        # Mostly glass: a lymphocyte's thin rim, or cytoplasm as pale as glass.
        known = sample | ((away > 0) & (away <= 2))
    usual = colors[known].mean(axis=0) if known.any() else rbc_density
    evidence = (_log_likelihood(colors, colors[known], usual) - other) / 2
    evidence = np.minimum(evidence, 4 * (green / max(usual[1], 0.05) - _PALEST)).clip(-1, 1)
    evidence += _DOUBT_GAIN * (1 - away / _DOUBT_PX)
    evidence[in_hull | (away < 1.5)] = 1
    evidence[~allowed] = -2

    step = _length(np.asarray(cv2.Sobel(colors, cv2.CV_32F, 1, 0, ksize=1), np.float32))
    edge = np.minimum(2 * step / max(usual[1], rbc_density[1], 0.1), 1) * np.minimum(away / 4, 1)
    return np.asarray(np.cumsum(evidence, axis=1) + _EDGE_GAIN * edge, np.float32)


def _length(vectors: Gray) -> Gray:
    return np.asarray(np.sqrt((vectors * vectors) @ np.ones(3, np.float32)))


def _log_likelihood(colors: Gray, examples: Gray, expected: Gray) -> Gray:
    """Under a heavy-tailed fit to the examples; with too few, round the expected colour."""
    if len(examples) < 8:
        mean, covariance = expected, np.outer(expected, expected) / 16
    else:
        mean = examples.mean(axis=0)
        covariance = (examples - mean).T @ (examples - mean) / len(examples)
    _, variances, axes = cv2.eigen(covariance + np.eye(3) * _NOISE**2)
    whiten = axes / np.sqrt(variances)
    white = np.asarray(cv2.transform(colors, np.column_stack([whiten, -whiten @ mean])), "f4")
    return np.asarray(-3.5 * np.log1p(_length(white) ** 2 / 4) - float(np.log(variances).sum()) / 2)


def _best_loop(gain: Gray) -> Gray:
    """The radius on each ray that gains most in all. Going round more than once closes the loop."""
    lead, radii = _RAYS // 5, np.arange(REACH_PX)
    best, came_from = np.zeros(REACH_PX, np.float32), []
    for ray in range(-lead, _RAYS + lead):
        options = best - _bend_costs()
        came_from.append(options.argmax(axis=1))
        best = options[radii, came_from[-1]] + gain[ray % _RAYS]
    path = [best.argmax()]
    for before in came_from[:0:-1]:
        path.append(before[path[-1]])
    smooth = np.convolve(path[::-1], [0.25, 0.5, 0.25], "same")
    return smooth[lead:-lead].astype(np.float32)


@cache
def _bend_costs() -> Gray:
    radii = np.arange(REACH_PX, dtype=np.float32)
    return np.asarray(_BEND_COST * (radii[:, None] - radii) ** 2, np.float32)
