"""The part of the slide that a scan may cover, and the battlement track over it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from useq import GridRowsColumns

from napari_wbc.microscope.stage import Position

MAX_SIDE_UM = 40_000.0
"""No smear is longer."""
# More than the largest white cell, so that each lies whole in some field; and enough red cells
# for the counter to see how two fields overlap.
OVERLAP_UM = 26.0


@dataclass(frozen=True)
class Area:
    """A rectangle in the stage's axes. The middle of every field lies within it."""

    start_um: Position
    far_um: Position
    """The opposite corner."""

    def __post_init__(self) -> None:
        if not np.abs(np.subtract(self.far_um, self.start_um)).max() <= MAX_SIDE_UM:
            raise ValueError(f"A scan's area can be at most {MAX_SIDE_UM / 1000:g} mm across.")

    def holds(self, position_um: Position, margin_um: float) -> bool:
        low, high = np.sort([self.start_um, self.far_um], axis=0)
        return bool(((low - margin_um <= position_um) & (position_um <= high + margin_um)).all())


class Battlement:
    """Across the slide, one step along it, and back across."""

    def __init__(self, area: Area, step_um: Position) -> None:
        self._start_um = area.start_um
        extent_um = np.subtract(area.far_um, area.start_um)
        self._signs = np.sign(extent_um)
        columns, rows = (int(n) + 1 for n in np.abs(extent_um) // step_um)
        self._fields = rows * columns
        self._grid = GridRowsColumns.model_validate(
            {
                "rows": rows,
                "columns": columns,
                "fov_width": step_um[0],
                "fov_height": step_um[1],
                "mode": "column_wise_snake",
                "relative_to": "top_left",
            }
        )

    def __len__(self) -> int:
        return self._fields

    def __iter__(self) -> Iterator[Position]:
        for place in self._grid.iter_grid_positions():
            x_um, y_um = self._start_um + self._signs * (abs(place.x), abs(place.y))
            yield float(x_um), float(y_um)


def step_um(axes_um: NDArray[np.float64], shape: tuple[int, ...]) -> Position:
    """The largest rectangle in the stage's axes that a frame holds, less its overlap.

    The columns of `axes_um` are the stage's move for one pixel to the right, and for one down.
    """
    inner_px = np.array(shape[1::-1]) - OVERLAP_UM / np.hypot(*axes_um)
    if inner_px.min() < 0.2 * min(shape[:2]):
        raise ValueError("The camera's field is too small to scan with; use a weaker objective.")
    angles = np.linspace(0.01, math.pi / 2 - 0.01, 400)
    shapes = np.array([np.cos(angles), np.sin(angles)])
    sides_um = shapes * (inner_px[:, None] / (np.abs(np.linalg.inv(axes_um)) @ shapes)).min(axis=0)
    x_um, y_um = sides_um[:, sides_um.prod(axis=0).argmax()]
    return float(x_um), float(y_um)
