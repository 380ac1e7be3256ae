"""Sample data for File > Open Sample."""

from typing import Any

import numpy as np

from napari_wbc.microscope.specimens import PIXEL_SIZE_UM, SENSOR_SHAPE, SlideOnStage
from napari_wbc.simulator import NORMAL_SHARES, Slide
from napari_wbc.types import RGB, CellType

LayerData = tuple[RGB, dict[str, Any], str]

# Far more than the way to the nearest white cell.
SEARCH_UM = 500


def field() -> list[LayerData]:
    """The simulated camera's first picture."""
    return [_layer(SlideOnStage().picture(exposure=1.0), "simulated smear")]


def stack() -> list[LayerData]:
    """One field for each of the five normal white cells."""
    fields = [_field_with(cell_type, seed) for seed, cell_type in enumerate(NORMAL_SHARES)]
    return [_layer(np.stack(fields), "simulated fields")]


def _field_with(cell_type: CellType, seed: int) -> RGB:
    slide = Slide(seed, shares={cell_type: 1})
    center_um = slide.white_cells_near((0, 0), SEARCH_UM)[0].position_um
    return slide.render(center_um, SENSOR_SHAPE, PIXEL_SIZE_UM)


def _layer(rgb: RGB, name: str) -> LayerData:
    stacked = rgb.ndim - 3
    scale = (1,) * stacked + (PIXEL_SIZE_UM,) * 2
    units = ("pixel",) * stacked + ("um",) * 2
    return rgb, {"name": name, "rgb": True, "scale": scale, "units": units}, "image"
