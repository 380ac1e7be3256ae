"""The red-cell diameter that every size derives from, and whether a given pixel size is true."""

import math
from dataclasses import dataclass

from napari_wbc.segmentation.survey.census import Census

WORKING_RBC_PX = 16
"""Shapes are found at the resolution where a red cell is this many pixels across."""
WORKING_RBC_AREA_PX = math.pi / 4 * WORKING_RBC_PX**2

RBC_DIAMETER_UM = 7.5
# From the small cells of iron deficiency to the large ones of B12 deficiency, with a margin.
_PLAUSIBLE_RBC_UM = (5.2, 10.6)
# From a nucleated red cell to a large monocyte, with a margin.
_PLAUSIBLE_WBC_UM = (5.0, 30.0)
# A typical white cell, in red-cell diameters.
WBC_DIAMETER = 1.55
# A white cell says as much about the scale as this many whole red cells.
_WBC_EVIDENCE = 0.3


@dataclass(frozen=True)
class Scale:
    rbc_diameter_px: float
    pixel_size_um: float | None
    """Only one that was given, and that the cells agree with."""
    warning: str | None = None


def choose_scale(census: Census, pixel_size_um: float | None) -> Scale | None:
    """A given pixel size wins while the cells agree with it. None where no cell was seen."""
    rbc_px, wbc_px = census.rbc_diameter_px, census.wbc_diameter_px
    if rbc_px is not None:
        kind, seen_px, (least_um, most_um), measured_px = "red", rbc_px, _PLAUSIBLE_RBC_UM, rbc_px
        if wbc_px is not None and census.rbc_evidence < 1 and wbc_px > rbc_px:
            share = _WBC_EVIDENCE / (_WBC_EVIDENCE + census.rbc_evidence)
            measured_px = rbc_px ** (1 - share) * (wbc_px / WBC_DIAMETER) ** share
    elif wbc_px is not None:
        kind, seen_px, (least_um, most_um) = "white", wbc_px, _PLAUSIBLE_WBC_UM
        measured_px = wbc_px / WBC_DIAMETER
    else:
        return None

    if pixel_size_um is None:
        return Scale(measured_px, None)
    if least_um <= seen_px * pixel_size_um <= most_um:
        return Scale(RBC_DIAMETER_UM / pixel_size_um, pixel_size_um)
    return Scale(
        measured_px,
        None,
        f"At {pixel_size_um:.3g} µm per pixel the {kind} cells would be "
        f"{seen_px * pixel_size_um:.3g} µm across, so sizes are given in pixels only; "
        "check the objective and the binning.",
    )
