"""The size and shape of each cell in a pair of label images."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.types import Cell

# A lobe ends where the nucleus narrows to this share of its greatest width.
_FILAMENT = 0.45
_LOBES_PX = 64


def measure_cell(
    nucleus: NDArray[np.integer],
    cytoplasm: NDArray[np.integer],
    label: int,
    region: tuple[slice, slice],
    pixel_size_um: float | None,
) -> Cell:
    """Measure the cell with this id, which lies within `region`."""
    core = as_mask(nucleus[region] == label)
    cell = core | as_mask(cytoplasm[region] == label)
    corner = region[0].start, region[1].start
    return _measure(core, cell, label, corner, nucleus.shape, pixel_size_um)


def _measure(
    core: Mask,
    cell: Mask,
    label: int,
    corner: tuple[int, int],
    frame_shape: tuple[int, ...],
    pixel_size_um: float | None,
) -> Cell:
    left, top, width, height = cv2.boundingRect(cell)
    box = np.s_[top : top + height, left : left + width]
    moments = cv2.moments(cell[box], binaryImage=True)
    top, left = top + corner[0], left + corner[1]
    bottom, right = top + height, left + width
    return Cell(
        label=label,
        centroid=(top + moments["m01"] / moments["m00"], left + moments["m10"] / moments["m00"]),
        bbox=(top, left, bottom, right),
        area_px=round(moments["m00"]),
        nucleus_area_px=int(np.count_nonzero(core[box])),
        lobes=_count_lobes(core[box]),
        cut_off=top == 0 or left == 0 or bottom == frame_shape[0] or right == frame_shape[1],
        pixel_size_um=pixel_size_um,
    )


def measure_outline(field: Field, outline: Outline) -> Cell:
    """Measure an object that is in no layer, and so has the id 0."""
    core, cell = outline.at_full_size()
    corner = outline.window.top, outline.window.left
    size_um = field.scale.pixel_size_um
    return cut_by_rim(
        field, outline, _measure(as_mask(core), as_mask(cell), 0, corner, field.shape, size_um)
    )


def cut_by_rim(field: Field, outline: Outline, cell: Cell) -> Cell:
    """The cell, `cut_off` if it reaches the rim of the field of view."""
    return replace(cell, cut_off=True) if field.glass.hides_beside(outline.points) else cell


def _count_lobes(nucleus: Mask) -> int:
    step = max(1, max(nucleus.shape) // _LOBES_PX)
    framed = cv2.copyMakeBorder(nucleus[::step, ::step], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    depth = shapes.depth(np.asarray(framed, np.uint8))
    # A lobe must also rise clearly above the filament's width, or ripples would count.
    ids, _ = shapes.components(as_mask(depth > _FILAMENT * depth.max()))
    lobes = int(np.count_nonzero(np.bincount(ids[depth > 1.2 * _FILAMENT * depth.max()])))
    return max(lobes, int(nucleus.any()))
