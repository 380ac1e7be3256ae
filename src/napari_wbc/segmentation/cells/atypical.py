"""Nuclei that the colour clusters miss: pale smudge cells, and pyknotic nuclei that are black.

The clusters judge each pixel alone. Over a whole nucleus, a slight difference from the red cells'
hue is enough, and so is darkness without any hue.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.patches import find_patches
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray, Mask, as_mask
from napari_wbc.segmentation.stains import (
    HUE_STEP,
    MIN_DENSITY,
    hue_distance,
    median,
    purple,
)
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX as RBC_AREA_PX
from napari_wbc.segmentation.survey.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import from_optical_density

# A pale nucleus differs from the red cells' hue by this many times the lower quartile of their own.
_DEVIATIONS = 2.5
# It has at least this green density, and this share of purple.
_PALEST, _PURPLE_SHARE = 0.25, 0.35
# It is at least this thick, in red-cell diameters, and has an area in this range, in red cells.
_PALE_THICKNESS, _PALE_AREAS = 0.6, (1.0, 12.0)
# A pyknotic nucleus is denser than the red cells by this optical density, and twice as dense.
_DARKER = 1.0
# Its area in red cells, and the share of its enclosing circle that it fills.
_PYKNOTIC_AREAS, _ROUND = (0.12, 1.5), 0.6


def pale_nuclei(field: Field, taken: Mask) -> Iterator[NDArray[np.intp]]:
    """The working pixels of each large purple patch whose hue is not the red cells'.

    Nor is cytoplasm's, so the surroundings of the nuclei in `taken` are left out.
    """
    if field.census.rbc_diameter_px is None:
        return
    density, red_cell = field.coarse_density, field.census.rbc_density
    green, stride = density[..., 1], 1 + len(density) // 32
    sample = density[::stride, ::stride].reshape(-1, 3)
    spread = np.sort(np.abs(hue_distance(sample[sample[:, 1] > red_cell[1] / 2], red_cell)))
    step = max(HUE_STEP, _DEVIATIONS * float(spread[len(spread) // 4]) if len(spread) else 0)
    unlike = _unlike(density, red_cell, step)
    near = shapes.morph(_resized(taken, green.shape), cv2.MORPH_DILATE, RBC_PX / 2 + 1)
    thick = shapes.morph(unlike & (1 - near), cv2.MORPH_OPEN, _PALE_THICKNESS * RBC_PX / 2)
    if not thick.any():
        return
    for patch in find_patches(_resized(thick, taken.shape), np.zeros(2, np.intp)):
        if _PALE_AREAS[0] <= patch.area_px / RBC_AREA_PX <= _PALE_AREAS[1]:
            pixels = shapes.pixels_of(patch.mask) + patch.corner
            # A cast that the fitted glass has missed, or a rim's fringe, tints red cells too.
            own = median(field.density_at(pixels)) - _glass_beside(field, pixels)
            at_rim = field.glass.hides_beside(field.window.in_frame(pixels))
            if hue_distance(own, red_cell) > step and not at_rim:
                yield pixels


@compiled
def _unlike(density: Gray, red_cell: Gray, step: float) -> Mask:
    """The pixels that are dense and purple, and whose `hue_distance` is above `step`."""
    own = red_cell / max(red_cell[1], MIN_DENSITY)
    unlike = np.empty(density.shape[:2], np.uint8)
    for row in range(density.shape[0]):
        for col in range(density.shape[1]):
            red, green, blue = density[row, col, 0], density[row, col, 1], density[row, col, 2]
            across, down = (red - own[0] * green) / 2, own[2] * green - blue
            is_purple = (green > _PALEST) & (green - blue > _PURPLE_SHARE * green) & (down > 0)
            unlike[row, col] = is_purple & (across**2 + down**2 > (step * green) ** 2)
    return unlike


def _resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT), "u1")


def _glass_beside(field: Field, pixels: NDArray[np.intp]) -> Gray:
    """The optical density of the brightest tenth of a patch's surroundings."""
    top, left = (pixels.min(axis=0) // 2 - RBC_PX // 4).clip(0)
    bottom, right = pixels.max(axis=0) // 2 + RBC_PX // 4 + 1
    around = field.coarse_density[top:bottom, left:right].reshape(-1, 3)
    return median(around[np.argsort(around[:, 1], kind="stable")[: len(around) // 10 + 1]])


def pyknotic_nuclei(field: Field, taken: Mask) -> Iterator[NDArray[np.intp]]:
    """The working pixels of each round, very dark spot in cytoplasm, outside `taken`."""
    red_cell = field.census.rbc_density[1]
    dark, pale = from_optical_density(
        np.array([red_cell + max(_DARKER, red_cell), red_cell / 3])
    ).tolist()
    green = cv2.extractChannel(field.flat, 1)
    spots = as_mask(green < dark)
    if not cv2.erode(spots & (1 - taken), shapes.disc(1)).any():
        return
    for patch in find_patches(shapes.morph(spots, cv2.MORPH_CLOSE, 3), np.zeros(2, np.intp)):
        pixels = shapes.pixels_of(patch.mask) + patch.corner
        if not _PYKNOTIC_AREAS[0] <= len(pixels) / RBC_AREA_PX <= _PYKNOTIC_AREAS[1]:
            continue
        if taken[pixels[:, 0], pixels[:, 1]].mean() >= 0.5:
            continue
        center, radius = cv2.minEnclosingCircle(pixels.astype(np.float32))
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ring = np.rint(center + (radius + 2) * np.column_stack([np.sin(angles), np.cos(angles)]))
        rows, cols = ring.astype(np.intp).clip(0, np.subtract(green.shape, 1)).T
        # Black dirt is neither purple nor surrounded by stain.
        in_cytoplasm = (green[rows, cols] < pale).mean() >= 0.5
        is_stained = in_cytoplasm or purple(field.density_at(pixels)).mean() > 2 * MIN_DENSITY
        if is_stained and len(pixels) > _ROUND * np.pi * radius**2:
            yield pixels
