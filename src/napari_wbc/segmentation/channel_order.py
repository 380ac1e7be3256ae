"""Recognise a picture whose red and blue were exchanged, as by a program that writes BGR."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import read_crop
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.stains import HUE_STEP, hue_distance, purple
from napari_wbc.segmentation.survey.census import NUCLEAR_PURPLE
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX, Field

# No nucleus absorbs more blue than red by this share of its green.
_ORANGE = 0.25
# In green density. What is paler is dirt.
_PALEST_NUCLEUS = 0.45
# The smallest nucleus, in pixels of `Field.coarse_density`.
_NUCLEUS_PX = 0.3 * WORKING_RBC_AREA_PX / 4


def _unlike_red_cells(field: Field, density: Gray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which pixels are well stained in another hue than the red cells', and which are orange."""
    stained = density[..., 1] > NUCLEAR_PURPLE
    orange = density[..., 2] - density[..., 0] > _ORANGE * density[..., 1]
    if field.census.rbc_diameter_px is not None:
        unlike = hue_distance(density, field.census.rbc_density)
        stained &= np.where(orange, np.abs(unlike), unlike) > 2 * HUE_STEP
    return stained, orange


def is_bgr(field: Field) -> bool:
    """Whether the field's nuclei are orange-red, and are cells once red and blue are exchanged.

    An eosinophil's granules are orange too, but its nucleus is denser, or lies outside the frame.
    """
    density = field.coarse_density
    stained, orange = _unlike_red_cells(field, density[::2, ::2])
    if np.count_nonzero(stained & orange) < _NUCLEUS_PX / 8:
        return False
    stained, orange = _unlike_red_cells(field, density)
    white = shapes.morph(shapes.as_mask(stained), cv2.MORPH_OPEN, 3) > 0
    if np.count_nonzero(white & orange) < _NUCLEUS_PX:
        return False
    colors = density[white]
    blue = (purple(colors) > NUCLEAR_PURPLE) & (colors[:, 2] < colors[:, 0])
    densest = np.argsort(-colors.sum(axis=1), kind="stable")[: len(colors) // 4]
    if blue.mean() > 0.4 or orange[white][densest].mean() < 0.5:
        return False
    if colors[densest, 1].mean() < _PALEST_NUCLEUS:
        return False
    depth = shapes.depth(shapes.as_mask(white & orange))
    place = np.add(np.unravel_index(depth.argmax(), depth.shape), 0.5)
    cell = shapes.parts_touching(shapes.as_mask(white), shapes.as_mask(depth == depth.max()))
    to_frame = np.divide(field.shape, white.shape)
    edge = ((shapes.pixels_of(cell) + 0.5) * to_frame).astype(np.float32)
    if cell.sum() > cell[1:-1, 1:-1].sum() or field.glass.hides_beside(edge):
        return False
    crop = Crop.around(field, place * to_frame)
    return read_crop(replace(crop, rgb=crop.rgb[..., ::-1].copy())).prediction.nucleated
