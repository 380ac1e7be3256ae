"""A physical cell across frames, and what the frames' votes make of it."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from napari_wbc.counting.cells import View
from napari_wbc.counting.places import Link
from napari_wbc.counting.tracking.sights import Sight
from napari_wbc.types import Cell

# Losing a cell in silence is worse than showing a speck, so a share of the frames is enough to
# count it, and a smaller one after a clear call; but unless most agree, a person must look.
_ENOUGH, _ENOUGH_IF_CLEAR, _CLEAR_CALL, _MOST = 0.35, 0.1, 0.8, 0.7
_HALF_WEIGHT_BLUR = 0.06
# What it costs a view, as blur in red-cell diameters, to have half its surroundings out of frame.
_EDGE_COST = 0.03
_CONTEXT = 1.6
# In radii: a disc that has lost 3% of itself has this chord, and its middle this far from the edge.
_GRAZING_CHORD, _GRAZING = 1.0, 0.85
# In red-cell diameters.
_AT_THE_EDGE, _SMALLEST_RADIUS = 0.1, 0.55
_EDGES = np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]
# A pixel blurs by this share of itself, so that a stronger objective's view wins.
_PIXEL_BLUR = 0.7
# An outline's radius varies by this share between frames; past that, the outline is wrong.
_USUAL_SCATTER, _ODD_COST, _RECENT = 0.08, 0.3, 15


@dataclass(eq=False)
class Individual:
    view: View
    flaw: float
    """Of the view."""
    cell_id: int | None = None
    """The differential lacks one that came past the target, or is taken for part of another."""
    landmark: int = 0
    point: complex = 0j
    radius_px: float = 0.0
    """With `point`, in the landmark's pixels."""
    listed_as: object = None
    """The `verdict` that the differential has."""
    adopted: bool = False
    """True for one from a record, or added by a person."""
    for_cell: float = 0
    """Frames that showed a nucleated cell there, each by its `weight`."""
    against: float = 0
    """Frames that showed something else, or nothing."""
    swallowed: float = 0
    """Frames that showed it as part of a neighbour."""
    company: set["Individual"] = field(default_factory=set)
    """The neighbours that some frame showed apart from it."""
    surroundings_px: int = 0
    sizes: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))
    """Its radius in recent frames, in red-cell diameters."""

    @property
    def nucleated(self) -> bool:
        needed = _ENOUGH_IF_CLEAR if self.view.cell.confidence >= _CLEAR_CALL else _ENOUGH
        return self.for_cell > needed * (self.for_cell + self.against)

    @property
    def disputed(self) -> bool:
        return self.for_cell < _MOST * (self.for_cell + self.against + self.swallowed)

    @property
    def is_fragment(self) -> bool:
        return self.swallowed > self.for_cell + self.against

    @property
    def verdict(self) -> object:
        return self.view, self.nucleated, self.disputed

    def vote(self, sight: Sight, *, nucleated: bool) -> None:
        self.for_cell += nucleated * weight(sight)
        self.against += (not nucleated) * weight(sight)

    def oddness(self, cell: Cell, rbc_diameter_px: float) -> float:
        """A view that takes in a neighbour, or only a lobe, is as poor as one this blurred."""
        size = radius_px(cell) / rbc_diameter_px
        ratio = size / statistics.median_low(self.sizes or [size])
        return _ODD_COST * max(0.0, abs(math.log(ratio)) - _USUAL_SCATTER)

    def move_to(self, cell: Cell, place: Link) -> None:
        self.landmark, self.point = place.landmark, place.transform(complex(*cell.centroid))
        self.radius_px = radius_px(cell) * place.transform.scale


def weight(sight: Sight) -> float:
    """Of a frame's vote. Blurred, a clump of platelets looks like a cell."""
    return 1 / (1 + (sight.blur / _HALF_WEIGHT_BLUR) ** 4)


def radius_px(cell: Cell) -> float:
    return math.sqrt(cell.area_px / math.pi)


def is_whole(cell: Cell, sight: Sight) -> bool:
    """An outline is only good to a pixel or two, so at the frame's edge the shape decides."""
    (top, left, bottom, right), (rows, cols) = cell.bbox, sight.picture
    gap_px = min(top - rows.start, left - cols.start, rows.stop - bottom, cols.stop - right)
    if gap_px > _AT_THE_EDGE * sight.rbc_diameter_px:
        return not cell.cut_off
    nucleus, cytoplasm = (
        sum(np.count_nonzero(labels[rows, cols][edge] == (cell.label or -1)) for edge in _EDGES)
        for labels in (sight.segmentation.nucleus, sight.segmentation.cytoplasm)
    )
    # What is left of a cut cell may look round, but it is small.
    radius = max(radius_px(cell), _SMALLEST_RADIUS * sight.rbc_diameter_px)
    only_grazes = bool(not nucleus and 0 < cytoplasm <= _GRAZING_CHORD * radius)
    return _margin_px(cell, sight) >= _GRAZING * radius and (only_grazes or not cell.cut_off)


def _margin_px(cell: Cell, sight: Sight) -> float:
    (row, col), (rows, cols) = cell.centroid, sight.picture
    return float(min(row - rows.start, col - cols.start, rows.stop - row, cols.stop - col))


def flaw(cell: Cell, sight: Sight) -> float:
    """How poor a view is, as blur in red-cell diameters."""
    rbc_px = sight.rbc_diameter_px
    margin = _margin_px(cell, sight) / rbc_px
    edge = 2 * _EDGE_COST * (max(0.0, 1 - margin / _CONTEXT) + cell.cut_off)
    # The network reads a cell badly in a frame whose scale was misjudged.
    misjudged = abs(math.log((sight.segmentation.rbc_diameter_px or rbc_px) / rbc_px))
    scale = _ODD_COST * max(0.0, misjudged - _USUAL_SCATTER)
    return softness(cell, rbc_px, sight.blur) + edge + scale


def softness(cell: Cell, rbc_diameter_px: float, field_blur: float = 0.0) -> float:
    """Only the live network measures a cell's own blur."""
    return (field_blur if cell.blur is None else cell.blur) + _PIXEL_BLUR / rbc_diameter_px
