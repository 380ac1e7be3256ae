"""The pixel size from a stage micrometer, and the objective that the red cells point to."""

import math

from napari_wbc.io.setups import magnification
from napari_wbc.microscope import MicroscopeState
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM
from napari_wbc.workflows.analysis import Result

# A click is good to a pixel or two, which is then within 2%.
MIN_LINE_PX = 100
# Objectives differ by a fifth or more.
_SAME_OBJECTIVE = math.log(1.2)

Point = tuple[float, float]


def pixel_size_from_line(start_px: Point, end_px: Point, length_um: float) -> float:
    """From a line drawn between two marks of a stage micrometer, `length_um` apart."""
    length_px = math.dist(start_px, end_px)
    if length_px < MIN_LINE_PX:
        raise ValueError(
            f"The line is {length_px:.0f} pixels long; draw it across as many marks as are in view."
        )
    return length_um / length_px


def scale_warning(result: Result, state: MicroscopeState | None) -> str:
    """Why the scale is in doubt, with the objective that would explain it. Empty if it is not."""
    found, stated_um = result.segmentation, result.frame.pixel_size_um
    power = state and magnification(state.objective)
    if not (state and power and found.warning and found.rbc_diameter_px and stated_um):
        return found.warning or ""
    seen = power * found.rbc_diameter_px * stated_um / RBC_DIAMETER_UM
    others = {name: magnification(name) for name in state.objectives if name != state.objective}
    fits = [(abs(math.log(other / seen)), name) for name, other in others.items() if other]
    if not fits or min(fits)[0] > _SAME_OBJECTIVE:
        return found.warning
    return (
        f"The red cells fit the {min(fits)[1]} objective, not the {state.objective}; if the turret"
        " was turned, say so under Objective. Until then, sizes are in pixels."
    )
