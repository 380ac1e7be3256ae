"""The nine-layer CNN of Lin et al. 2018, which gives a grey picture of a cell one of five types."""

from dataclasses import replace

import cv2
import numpy as np

from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.network.runtime import session
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import optical_density
from napari_wbc.types import NORMAL_TYPES, Cell

WEIGHTS_NAME = "lin2018.onnx"
CROP_PX = 62
"""The only input size that the published layers turn into 4 × 4 × 18 features."""

# The crop holds a large monocyte. In red-cell diameters.
_CROP_WIDTH = 2.5
# Below this output a person must look.
_SURE = 0.9


def gray_crop(field: Field, outline: Outline) -> Gray:
    """The cell alone, at a fixed scale, in grey density: 0 on glass and about 1 in the nucleus."""
    window = outline.window
    fine = replace(window, shape=(window.bottom - window.top, window.right - window.left))
    gray = cv2.cvtColor(field.glass.flatten(field.rgb, fine), cv2.COLOR_RGB2GRAY)
    density = optical_density(np.asarray(gray, np.uint8))
    nucleus, cell = outline.at_full_size()
    density /= max(float(np.median(density[nucleus])), 0.1)
    density *= cell

    zoom = CROP_PX / (_CROP_WIDTH * field.scale.rbc_diameter_px)
    small = cv2.resize(density, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    down, right = np.subtract(CROP_PX, small.shape) // 2
    centering = np.array([[1, 0, right], [0, 1, down]], float)
    return np.asarray(cv2.warpAffine(small, centering, (CROP_PX, CROP_PX)), np.float32)


def type_cell(cell: Cell, crop: Gray) -> Cell:
    """The cell with the type whose sigmoid output is highest."""
    outputs = session(WEIGHTS_NAME).run(None, {"crop": crop[None, None]})[0][0]
    confidence = float(outputs.max())
    unsure = confidence < _SURE or cell.cut_off
    return replace(
        cell, cell_type=NORMAL_TYPES[outputs.argmax()], confidence=confidence, unsure=unsure
    )
