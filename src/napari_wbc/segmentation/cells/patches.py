"""Patches of nuclear colour in the working image, cut into lobes and whole nuclei."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.stains import purple
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX as RBC_AREA_PX
from napari_wbc.segmentation.survey.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.survey.field import Field

# Lengths are in red-cell diameters, areas in red-cell areas.
_MIN_LOBE_AREA, _MAX_HOLE_AREA = 0.05, 0.25
# A nucleus this thick is a whole one, as in a lymphocyte. Lobes and bands are thinner.
_WHOLE_RADIUS = 0.36
# Two whole nuclei touch where the bridge between them is this much thinner than both.
_NECK = 0.8
# A patch wider than the first may be several cells; than the second, if it is this round.
_CELL_SPAN, _LARGEST_SPAN, _ROUND = 2.0, 2.7, 0.62
# Cytoplasm has under this share of the purple of a patch's darker nuclei.
_CYTOPLASM = 0.62


@dataclass(frozen=True, eq=False)
class Patch:
    mask: Mask
    corner: NDArray[np.intp]
    area_px: float
    is_crowd: bool


@dataclass(frozen=True, eq=False)
class Lobe:
    pixels: NDArray[np.intp]
    whole: bool


def find_patches(nuclear: Mask, corner: NDArray[np.intp]) -> Iterator[Patch]:
    nuclear = shapes.morph(nuclear, cv2.MORPH_OPEN, 3)
    contours, tree = cv2.findContours(nuclear, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index in reversed(range(len(contours))):
        contour, area_px = contours[index], cv2.contourArea(contours[index])
        if tree[0, index, 3] >= 0 or area_px < _MIN_LOBE_AREA * RBC_AREA_PX:
            continue
        left, top, width, height = cv2.boundingRect(contour)
        mask = np.zeros((height + 2, width + 2), np.uint8)
        cv2.fillPoly(mask, [contour], 1, offset=(1 - left, 1 - top))
        mask[1:-1, 1:-1] &= nuclear[top : top + height, left : left + width]
        is_crowd = area_px > RBC_AREA_PX and _is_crowd(contour, area_px)
        if is_crowd:
            # A ring of cells may enclose others, which are patches of their own.
            seed = np.zeros_like(mask)
            seed[contour[0, 0, 1] + 1 - top, contour[0, 0, 0] + 1 - left] = 1
            mask = shapes.parts_touching(mask, seed)
        yield Patch(mask, corner + np.array([top - 1, left - 1]), area_px, is_crowd)


def _is_crowd(contour: cv2.typing.MatLike, area_px: float) -> bool:
    span = 2 * cv2.minEnclosingCircle(contour)[1] / RBC_PX
    return span > (_LARGEST_SPAN if shapes.roundness(contour, area_px) > _ROUND else _CELL_SPAN)


def without_cytoplasm(field: Field, patch: Patch) -> Iterator[Patch]:
    """Blue cytoplasm has a nuclear colour, and joins the nuclei of cells that touch.

    It is the paler part, but so is a blast's nucleus beside a lymphocyte's, which is thicker.
    """
    inside, dye = patch.mask > 0, np.zeros(patch.mask.shape, np.float32)
    dye[inside] = purple(field.density_at(shapes.pixels_of(patch.mask) + patch.corner))
    # Coarse chromatin would fall apart.
    dye = shapes.blur(dye, 0.9)
    ranked = np.sort(dye[inside])
    dark = shapes.as_mask(inside & (dye > _CYTOPLASM * ranked[len(ranked) * 9 // 10]))
    pale = patch.mask & (1 - shapes.morph(dark, cv2.MORPH_DILATE, 5))
    thick = shapes.morph(pale, cv2.MORPH_OPEN, 2 * _WHOLE_RADIUS * RBC_PX)
    return find_patches(dark | thick, patch.corner)


def lobes_in(patch: Patch) -> list[Lobe]:
    """One patch as a lobe, or as several whole nuclei cut apart by watershed."""
    mask, pixels = patch.mask, shapes.pixels_of(patch.mask) + patch.corner
    if patch.area_px <= np.pi * (_WHOLE_RADIUS * RBC_PX - 1) ** 2:
        return [Lobe(pixels, False)]
    depth = shapes.depth(shapes.fill_holes(mask, _MAX_HOLE_AREA * RBC_AREA_PX))
    places = np.array(_whole_nuclei(depth) if patch.area_px > RBC_AREA_PX else [])
    if len(places) < 2:
        return [Lobe(pixels, depth.max() >= _WHOLE_RADIUS * RBC_PX)]
    markers = shapes.discs((len(mask), mask.shape[1]), places, 0.8 * depth[tuple(places.T)])
    ids = shapes.watershed(markers, mask)[mask > 0]
    # The flood does not reach what hangs on by a corner, which keeps the id 0.
    return [Lobe(pixels[ids == marker], marker > 0) for marker in np.unique(ids).tolist()]


def _whole_nuclei(depth: shapes.Gray) -> list[tuple[int, int]]:
    """The deep points that a neck, or more than a nucleus's width, parts from every deeper one."""
    found = shapes.peaks(depth, 0.25 * RBC_PX, _WHOLE_RADIUS * RBC_PX)
    kept: list[tuple[int, int]] = []
    for row, col in found[np.argsort(-depth[tuple(found.T)], kind="stable")].tolist():
        near = [other for other in kept if math.dist(other, (row, col)) < 1.6 * RBC_PX]
        lines = (np.rint(np.linspace((row, col), other, 12)).astype(int) for other in near)
        if all(depth[tuple(line.T)].min() < _NECK * depth[row, col] for line in lines):
            kept.append((row, col))
    return kept
