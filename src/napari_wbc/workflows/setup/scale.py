"""The pixel size from a stage micrometer, and the objective that the red cells point to."""

import math
import re

from napari_wbc.io.setups import magnification
from napari_wbc.microscope import MicroscopeState
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM
from napari_wbc.workflows.analysis import Result

# A click is good to a pixel or two, which is then within 2%.
MIN_LINE_PX = 100
# Objectives differ by a fifth or more.
_SAME_OBJECTIVE = math.log(1.2)

_LENGTH = re.compile(r"(\d+[.,]?\d*|[.,]\d+)\s*(|[uµμ]m|microns?|nm|mm)(?:\s*/\s*(?:px|pixel))?")
_UM_IN = {"nm": 1e-3, "mm": 1e3}

Point = tuple[float, float]


def typed_um(text: str) -> float:
    """A length as people type it. No pixel or micrometer is long enough for a thousands comma.

    >>> typed_um("0,11"), typed_um(" 110 nm "), typed_um("0.05mm")
    (0.11, 0.11, 50.0)
    """
    found = _LENGTH.fullmatch(text.strip().lower())
    if not found or not (number := float(found[1].replace(",", "."))):
        raise ValueError(f"“{text.strip()}” is not a length; type a number of µm, such as 0.11.")
    return number * _UM_IN.get(found[2], 1)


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
