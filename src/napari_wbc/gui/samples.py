"""Sample data for File > Open Sample."""

from typing import Any

import numpy as np

from napari_wbc.gui import placement
from napari_wbc.gui.responsive import wait_for
from napari_wbc.io import bccd
from napari_wbc.microscope.specimens import PIXEL_SIZE_UM, SENSOR_SHAPE, SlideOnStage
from napari_wbc.simulator import NORMAL_SHARES, Slide
from napari_wbc.types import RGB, CellType

LayerData = tuple[RGB, dict[str, Any], str]

# Far more than the way to the nearest white cell.
SEARCH_UM = 500


def field() -> list[LayerData]:
    """The simulated camera's first picture."""
    picture = wait_for(lambda: SlideOnStage().picture(exposure=1.0))
    return [_layer(picture, "simulated smear", PIXEL_SIZE_UM)]


def stack() -> list[LayerData]:
    """One field for each of the five normal white cells."""
    fields = (_field_with(cell_type, seed) for seed, cell_type in enumerate(NORMAL_SHARES))
    return [_layer(wait_for(lambda: np.stack(list(fields))), "simulated fields", PIXEL_SIZE_UM)]


def real_fields() -> list[LayerData]:
    """Their pixel size was not published."""
    return [_layer(np.stack(wait_for(bccd.fields)), "BCCD fields", None)]


def _field_with(cell_type: CellType, seed: int) -> RGB:
    slide = Slide(seed, shares={cell_type: 1})
    center_um = slide.white_cells_near((0, 0), SEARCH_UM)[0].position_um
    return slide.render(center_um, SENSOR_SHAPE, PIXEL_SIZE_UM)


def _layer(rgb: RGB, name: str, pixel_size_um: float | None) -> LayerData:
    where = placement.of_pixels(pixel_size_um, rgb.ndim - 1)
    return rgb, {"name": name, "rgb": True, **where}, "image"
