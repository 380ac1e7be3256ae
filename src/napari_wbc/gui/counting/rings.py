"""The layer that rings the counted cells."""

import numpy as np
from napari.layers import Points
from numpy.typing import NDArray

from napari_wbc.counting.observation import Mark
from napari_wbc.gui.placement import Placement
from napari_wbc.workflows.counting.captions import RING

# Dark green: no stain is, and it stands out from the lighter masks.
COLOR = "#00653f"
# As a share of the ring's diameter.
WIDTH = 0.035


def geometry(marks: list[Mark]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The rings' centres and diameters."""
    centers = np.array([mark.centroid for mark in marks], float).reshape(-1, 2)
    return centers, np.array([2 * RING * mark.radius_px for mark in marks], float)


def layer(
    centers: NDArray[np.float64], sizes: NDArray[np.float64], name: str, where: Placement
) -> Points:
    style = {"face_color": "transparent", "border_color": COLOR, "border_width": WIDTH}
    return Points(centers, name=name, size=sizes, **style, **where)
