"""Red cells: find each one's middle, split touching ones by watershed, draw smooth edges."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.field import Field
from napari_wbc.segmentation.glass import optical_density
from napari_wbc.segmentation.outlines import Outline, empty_labels
from napari_wbc.segmentation.shapes import Gray, Ids, Mask, as_mask
from napari_wbc.segmentation.stains import absorbed
from napari_wbc.types import Labels

_AREA_PX = np.pi / 4 * RBC_PX**2
# Shares of the light that a red cell absorbs. The rim of a pale cell can fall this low.
_EDGE, _FAINT = 0.5, 0.3
# Pale centres are round, and smaller than a cell. The gaps between touching cells have corners.
_CENTER_AREA_PX, _CENTER_ROUNDNESS = 0.5 * _AREA_PX, 0.6
# A slope this gentle is noise. Anything steeper votes in full, like the faint rim of a cell that
# lies on another.
_NOISE_SLOPE = 0.04
# A pixel's score is its share of a full ring's votes, plus up to this much for lying deep inside.
_DEPTH_VOTES = 0.4
# A low score is a gap between cells if a clear cell is this near, and else a cell of an odd size.
_CLEAR_SCORE, _LEAST_SCORE, _GAP_PX = 0.58, 0.15, 0.7 * RBC_PX
_MIN_DEPTH_PX, _SPACING_PX, _MARKER_PX = 0.18 * RBC_PX, 0.33 * RBC_PX, 0.3 * RBC_PX
# Anything smaller is a platelet or a sliver.
_MIN_AREA_PX = 0.25 * _AREA_PX
# What is left of a region that lay mostly under a white cell is that cell's rim.
_MIN_UNCOVERED = 0.55
# A region this large and this long is two cells, one mostly on top of the other.
_PAIR_AREA_PX, _PAIR_ELONGATION = 1.35 * _AREA_PX, 1.35
# How far the density may move an edge from that of the region: about half a working pixel.
_PLAY = np.full(4, 75.0)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True, eq=False)
class Regions:
    """Images at the working resolution."""

    ids: Ids
    green: Gray
    """The green light absorbed, as a share of what a red cell absorbs."""


def split_stained(field: Field, stained: Mask) -> Regions:
    """Cut the stained working pixels into regions of a red cell's size."""
    table = absorbed(optical_density(np.arange(256, dtype=np.uint8)), field.census.rbc_density)
    green = np.asarray(cv2.LUT(cv2.extractChannel(field.flat, 1), table), np.float32)
    if field.census.rbc_diameter_px is None:
        return Regions(np.zeros(stained.shape, np.int32), green)
    closed = shapes.morph(stained, cv2.MORPH_CLOSE, 0.3 * RBC_PX)
    mask = shapes.fill_holes(
        stained | (closed & as_mask(green > _FAINT)), _CENTER_AREA_PX, _CENTER_ROUNDNESS
    )
    markers = _mark_middles(green, mask)
    # What was filled in far from any middle is a gap between cells after all.
    mask &= stained | shapes.morph(as_mask(markers > 0), cv2.MORPH_DILATE, 0.3 * RBC_PX)
    return Regions(_halve_pairs(shapes.watershed(markers, mask)), green)


def draw_red_cells(
    field: Field, regions: Regions, white_cells: Iterable[Outline]
) -> tuple[Labels, int]:
    """The regions that are no white cell, as labels of the frame's size, and their number."""
    ids = regions.ids.copy()
    before = np.bincount(ids.ravel())
    for outline in white_cells:
        ids[tuple(field.window.locate(outline.points()).T)] = 0
    areas = np.bincount(ids.ravel(), minlength=len(before))
    kept = areas >= np.maximum(_MIN_AREA_PX, _MIN_UNCOVERED * before)
    kept[0] = False
    count = int(kept.sum())
    return _magnify(
        field, regions.green, (np.cumsum(kept) * kept).astype("f4").take(ids), count
    ), count


def _mark_middles(green: Gray, mask: Mask) -> Ids:
    depth = shapes.depth(mask)
    score = _ring_votes(green) + cv2.min(
        depth * np.float32(_DEPTH_VOTES * 2 / RBC_PX), _DEPTH_VOTES
    )
    middles = shapes.peaks(score * (depth >= _MIN_DEPTH_PX), _SPACING_PX, _LEAST_SCORE)
    clear, near_clear = score[tuple(middles.T)] >= _CLEAR_SCORE, np.zeros_like(mask)
    for row, col in middles[clear].tolist():
        cv2.circle(near_clear, (col, row), round(_GAP_PX), 1, cv2.FILLED)
    middles = middles[clear | (near_clear[tuple(middles.T)] == 0)]
    radii = np.minimum(depth[tuple(middles.T)] - 1, _MARKER_PX).astype(int)
    markers = np.zeros(mask.shape, np.int32)
    for marker, (row, col, radius) in enumerate(np.column_stack([middles, radii]).tolist(), 1):
        cv2.circle(markers, (col, row), radius, marker, cv2.FILLED)
    return markers


def _ring_votes(green: Gray) -> Gray:
    """The share of a cell-sized ring round each pixel on which density falls outwards.

    By Gauss's theorem that is the divergence of the slope's direction, summed over the disc.
    """
    smooth = shapes.blur(green, 0.6)
    dx, dy = (cv2.Sobel(smooth, -1, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    length = cv2.magnitude(dx, dy) + np.float32(2 * _NOISE_SLOPE)
    divergence = cv2.Sobel(dx / length, -1, 1, 0, ksize=1) + cv2.Sobel(
        dy / length, -1, 0, 1, ksize=1
    )
    terms = (
        cv2.sepFilter2D(divergence, -1, across, down, borderType=cv2.BORDER_CONSTANT)
        for across, down in _disc_terms()
    )
    return np.asarray(sum(terms), np.float32)


@cache
def _disc_terms() -> list[tuple[Gray, Gray]]:
    """A soft-edged disc as a sum of three separable kernels, which filter much faster."""
    reach = round(0.52 * RBC_PX)
    distance = np.hypot(*(np.indices((2 * reach + 1,) * 2) - reach)) / RBC_PX
    u, s, v = np.linalg.svd(np.clip((0.53 - distance) / 0.14, 0, 1) / (-2 * np.pi * RBC_PX))
    return [((u[:, i] * s[i]).astype(np.float32), v[i].astype(np.float32)) for i in range(3)]


def _halve_pairs(ids: Ids) -> Ids:
    """Cut each region that is large and long enough for two across its long axis."""
    pixels = np.flatnonzero(ids.ravel() > 0)
    owners = ids.ravel()[pixels]
    areas = np.bincount(owners, minlength=1)
    large = (areas > _PAIR_AREA_PX).take(owners)
    pixels, owners = pixels[large], owners[large]

    def mean(values: NDArray[np.number]) -> NDArray[np.float64]:
        return np.bincount(owners, values, len(areas)) / np.maximum(areas, 1)

    y, x = (axis - mean(axis)[owners] for axis in np.divmod(pixels, ids.shape[1]))
    stretch, size = mean(x * x - y * y) + 2j * mean(x * y), mean(x * x + y * y)
    long = size + np.abs(stretch) > _PAIR_ELONGATION**2 * (size - np.abs(stretch))
    axis = (np.sqrt(stretch) * long)[owners]
    ids.ravel()[pixels[x * axis.real + y * axis.imag > 0]] += len(areas)
    return ids


def _magnify(field: Field, green: Gray, ids: Gray, count: int) -> Labels:
    """Cut the magnified ids with a smooth edge, and with a thin seam where cells touch."""
    labels = empty_labels(field.shape, count)
    if not count:
        return labels
    inside = as_mask(ids > 0)
    near = cv2.dilate(ids, shapes.disc(1))
    seams = as_mask(cv2.dilate(ids, _CROSS) > ids) & inside
    # The edge is at 128, and the density places it to a fraction of a working pixel.
    level = cv2.convertScaleAbs(cv2.max(green, 0), alpha=128 / _EDGE)
    rough = cv2.GaussianBlur(inside * np.uint8(255), (3, 3), 0)
    level = cv2.min(cv2.max(level, cv2.subtract(rough, _PLAY)), cv2.add(rough, _PLAY))
    level = cv2.min(level, cv2.GaussianBlur((1 - seams) * np.uint8(200), (3, 3), 0))
    size = field.shape[::-1]
    edge = cv2.resize(level, size)
    cv2.threshold(edge, 128, 1, cv2.THRESH_BINARY, edge)

    # OpenCV has no uint32, but copies the same bits as int32.
    kind = np.uint16 if labels.dtype == np.uint16 else np.int32
    spread: cv2.typing.MatLike = cv2.copyTo(ids, inside, near).astype(kind)
    blocks = cv2.resize(spread, size, interpolation=cv2.INTER_NEAREST_EXACT)
    cv2.copyTo(blocks, edge, labels.view(kind))
    return labels
