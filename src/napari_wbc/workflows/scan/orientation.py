"""How the camera is turned against the stage, found by two small moves."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.microscope import Camera, MicroscopeError
from napari_wbc.microscope.stage import Stage
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM
from napari_wbc.types import RGB

# Of the field's shorter side. The middle of the picture stays in view, even at twice the scale.
_MOVE, _MIDDLE = 0.17, 0.3
_RBC_PX = 24
_MIN_CORRELATION = 0.6
# Square pixels and a square stage give equal axes at a right angle, to within this.
_MAX_SKEW = 0.1
# How far the stage's µm may be from those of the red cells.
_MAX_SCALE_ERROR = 1.7


def find_axes(camera: Camera, stage: Stage, rbc_diameter_px: float) -> NDArray[np.float64]:
    """Its columns are the stage's move, in µm, for one pixel to the right and for one down.

    The stage ends where it began, and the camera's set-up keeps the orientation.
    """
    guess_um = RBC_DIAMETER_UM / rbc_diameter_px
    start_um, move_um = np.array(stage.position_um()), _MOVE * min(camera.shape()) * guess_um
    zoom = min(1, _RBC_PX / rbc_diameter_px)
    pictures = []
    for offset_um in ((move_um, 0), (0, move_um), (0, 0)):
        stage.move_to(*(start_um + offset_um))
        pictures.append(_detail(camera.snap().rgb, zoom))
    moves_px = np.column_stack([_middle_in(pictures[-1], moved) for moved in pictures[:2]]) / zoom
    most, least = np.linalg.svd(moves_px, compute_uv=False) * guess_um / move_um
    if least < 1 / _MAX_SCALE_ERROR or most > min(_MAX_SCALE_ERROR, least * (1 + _MAX_SKEW)):
        raise MicroscopeError(
            "The picture did not move as the stage did; check the focus, that the slide is held"
            " fast, and the stage's step size in the configuration."
        )
    axes_um = move_um * np.linalg.inv(moves_px)
    right, down = (axes_um / np.hypot(*axes_um)).T.tolist()
    camera.change_setup(replace(camera.setup, orientation=(tuple(right), tuple(down))))
    return np.asarray(axes_um, np.float64)


def _detail(rgb: RGB, zoom: float) -> NDArray[np.float32]:
    small = cv2.resize(rgb[..., 1], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    green = small.astype(np.float32)
    return np.asarray(green - cv2.GaussianBlur(green, (0, 0), _RBC_PX / 2), np.float32)


def _middle_in(first: NDArray[np.float32], moved: NDArray[np.float32]) -> NDArray[np.float64]:
    """How far right and down of the first picture's middle the other's lies; 0 if it is unclear."""
    top, left = (round((side - _MIDDLE * min(first.shape)) / 2) for side in first.shape)
    scores = cv2.matchTemplate(first, moved[top:-top, left:-left], cv2.TM_CCOEFF_NORMED)
    _, score, _, corner = cv2.minMaxLoc(scores)
    return np.subtract(corner, (left, top), dtype=float) * (score >= _MIN_CORRELATION)
