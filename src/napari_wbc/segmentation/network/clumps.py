"""Platelets that stick together, which the network takes for the lobes of a neutrophil."""

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.types import RGB

# Hardly any neutrophil that was trained on has so large a share of nucleus.
_ALL_NUCLEUS = 0.6
# A ragged outline fills less of its convex hull than this.
_RAGGED = 0.95
# Pale seams make the density vary by this share of its mean. A smudge cell is smoother.
_MOTTLED = 0.14


def lacks_cytoplasm(body: Mask, nucleus: Mask) -> bool:
    return bool(np.count_nonzero(nucleus) > _ALL_NUCLEUS * np.count_nonzero(body))


def is_ragged_and_mottled(crop: RGB, body: Mask, nucleus: Mask) -> bool:
    core = shapes.morph(nucleus, cv2.MORPH_ERODE, 5) > 0
    (edge, *_), _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    ragged = cv2.contourArea(edge) < _RAGGED * cv2.contourArea(cv2.convexHull(edge))
    green = optical_density(crop)[..., 1][core]
    return ragged and bool(green.size and green.std() > _MOTTLED * green.mean())
