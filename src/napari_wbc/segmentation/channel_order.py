"""Recognise a picture whose red and blue were exchanged, as by a program that writes BGR."""

from dataclasses import replace

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import read_crop
from napari_wbc.segmentation.stains import HUE_STEP, hue_distance, purple
from napari_wbc.segmentation.survey.census import NUCLEAR_PURPLE
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX, Field

# No nucleus absorbs more blue than red by this share of its green.
_ORANGE = 0.28
# The smallest nucleus, in pixels of `Field.coarse_density`.
_NUCLEUS_PX = 0.3 * WORKING_RBC_AREA_PX / 4


def is_bgr(field: Field) -> bool:
    """Whether the field has orange-red nuclei and no blue ones, and they are cells once exchanged.

    An eosinophil's granules are orange too, but its nucleus is denser, or lies outside the frame.
    """
    density = field.coarse_density
    stained = density[..., 1] > NUCLEAR_PURPLE
    orange = cv2.transform(density, np.array([[-1, -_ORANGE, 1]])) > 0
    if np.count_nonzero(stained & orange) < _NUCLEUS_PX:
        return False
    if field.census.rbc_diameter_px is not None:
        stained &= np.abs(hue_distance(density, field.census.rbc_density)) > 2 * HUE_STEP
    white = shapes.morph(shapes.as_mask(stained), cv2.MORPH_OPEN, 3) > 0
    if np.count_nonzero(white & orange) < _NUCLEUS_PX:
        return False
    colors = density[white]
    blue = (purple(colors) > NUCLEAR_PURPLE) & (colors[:, 2] < colors[:, 0])
    densest = np.argsort(-colors.sum(axis=1), kind="stable")[: len(colors) // 4]
    if blue.sum() >= _NUCLEUS_PX or orange[white][densest].mean() < 0.5:
        return False
    depth = shapes.depth(shapes.as_mask(white & orange))
    place = np.add(np.unravel_index(depth.argmax(), depth.shape), 0.5)
    cell = shapes.parts_touching(shapes.as_mask(white), shapes.as_mask(depth == depth.max()))
    if cell.sum() > cell[1:-1, 1:-1].sum():
        return False
    crop = Crop.around(field, place * field.shape / white.shape)
    return read_crop(replace(crop, rgb=crop.rgb[..., ::-1].copy())).call.nucleated
