"""A physical cell across frames, and what the frames' votes make of it."""

import math
from dataclasses import dataclass, field

from napari_wbc.counting.cells import View
from napari_wbc.counting.places import Link
from napari_wbc.types import Cell

# Losing a cell in silence is worse than showing a speck, so a few frames are enough to count it;
# but unless most agree, a person must look.
_ENOUGH, _MOST = 0.25, 0.7
# What it costs a view, as blur in red-cell diameters, to have half its surroundings out of frame.
_EDGE_COST = 0.03
_CONTEXT = 1.6
# A pixel blurs by this share of itself, so that a stronger objective's view wins.
_PIXEL_BLUR = 0.7


@dataclass(eq=False)
class Individual:
    landmark: int
    point: complex
    radius_px: float
    """With `point`, in the landmark's pixels."""
    view: View
    flaw: float
    """Of the view."""
    cell_id: int | None = None
    """None while it is not in the differential: past the target, or taken for part of another."""
    for_cell: int = 0
    """Frames that showed a nucleated cell there."""
    against: int = 0
    """Frames that showed something else, or nothing."""
    swallowed: int = 0
    """Frames that showed it as part of a neighbour."""
    company: dict["Individual", int] = field(default_factory=dict)
    """Frames that showed it apart from each neighbour."""
    surroundings_px: int = 0

    @property
    def nucleated(self) -> bool:
        return self.for_cell >= _ENOUGH * (self.for_cell + self.against) and self.for_cell > 0

    @property
    def disputed(self) -> bool:
        return self.for_cell < _MOST * (self.for_cell + self.against + self.swallowed)

    @property
    def is_fragment(self) -> bool:
        return self.swallowed > self.for_cell + self.against

    def move_to(self, cell: Cell, place: Link) -> None:
        self.landmark, self.point = place.landmark, place.transform(complex(*cell.centroid))
        self.radius_px = radius_px(cell) * place.transform.scale


def radius_px(cell: Cell) -> float:
    return math.sqrt(cell.area_px / math.pi)


def flaw(cell: Cell, frame_shape: tuple[int, ...], rbc_diameter_px: float, blur: float) -> float:
    """How poor a view is. `blur` is the field's, for methods that do not measure the cell's."""
    row, col = cell.centroid
    margin = min(row, col, frame_shape[0] - row, frame_shape[1] - col) / rbc_diameter_px
    edge = _EDGE_COST * max(0.0, 1 - margin / _CONTEXT) * 2
    return (blur if cell.blur is None else cell.blur) + edge + _PIXEL_BLUR / rbc_diameter_px
