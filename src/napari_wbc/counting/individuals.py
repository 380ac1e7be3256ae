"""A physical cell across frames, and what the frames' votes make of it."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from napari_wbc.counting.cells import View
from napari_wbc.counting.places import Link
from napari_wbc.counting.tracking.sights import Sight
from napari_wbc.types import Cell, Segmentation

# Losing a cell in silence is worse than showing a speck, so a share of the frames, or one clear
# call, is enough to count it; but unless most frames agree, a person must look.
_ENOUGH, _CLEAR_CALL, _MOST = 0.25, 0.8, 0.7
# What it costs a view, as blur in red-cell diameters, to have half its surroundings out of frame.
_EDGE_COST = 0.03
_CONTEXT = 1.6
# In radii: a chord this long cuts 3% off a disc.
_GRAZING = 1.0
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
    for_cell: int = 0
    """Frames that showed a nucleated cell there."""
    against: int = 0
    """Frames that showed something else, or nothing."""
    swallowed: int = 0
    """Frames that showed it as part of a neighbour."""
    company: set["Individual"] = field(default_factory=set)
    """The neighbours that some frame showed apart from it."""
    surroundings_px: int = 0
    sizes: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))
    """Its radius in recent frames, in red-cell diameters."""

    @property
    def nucleated(self) -> bool:
        enough = self.for_cell >= max(1, _ENOUGH * (self.for_cell + self.against))
        return enough or (self.for_cell > 0 and self.view.cell.confidence >= _CLEAR_CALL)

    @property
    def disputed(self) -> bool:
        return self.for_cell < _MOST * (self.for_cell + self.against + self.swallowed)

    @property
    def is_fragment(self) -> bool:
        return self.swallowed > self.for_cell + self.against

    @property
    def verdict(self) -> object:
        return self.view, self.nucleated, self.disputed

    def oddness(self, cell: Cell, rbc_diameter_px: float) -> float:
        """A view that takes in a neighbour, or only a lobe, is as poor as one this blurred."""
        size = radius_px(cell) / rbc_diameter_px
        ratio = size / statistics.median_low(self.sizes or [size])
        return _ODD_COST * max(0.0, abs(math.log(ratio)) - _USUAL_SCATTER)

    def move_to(self, cell: Cell, place: Link) -> None:
        self.landmark, self.point = place.landmark, place.transform(complex(*cell.centroid))
        self.radius_px = radius_px(cell) * place.transform.scale


def radius_px(cell: Cell) -> float:
    return math.sqrt(cell.area_px / math.pi)


def is_whole(cell: Cell, segmentation: Segmentation) -> bool:
    """An outline is only good to a pixel or two, so a cell that grazes the edge is whole too."""
    if not (cell.cut_off and cell.label):
        return not cell.cut_off
    chord_px = sum(
        np.count_nonzero(labels[edge] == cell.label)
        for labels in (segmentation.nucleus, segmentation.cytoplasm)
        for edge in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
    )
    return bool(0 < chord_px <= _GRAZING * radius_px(cell))


def flaw(cell: Cell, sight: Sight) -> float:
    """How poor a view is, as blur in red-cell diameters."""
    (row, col), (rows, cols) = cell.centroid, sight.frame.rgb.shape[:2]
    rbc_px = sight.rbc_diameter_px
    margin = min(row, col, rows - row, cols - col) / rbc_px
    edge = 2 * _EDGE_COST * (max(0.0, 1 - margin / _CONTEXT) + cell.cut_off)
    # The network reads a cell badly in a frame whose scale was misjudged.
    misjudged = abs(math.log((sight.segmentation.rbc_diameter_px or rbc_px) / rbc_px))
    scale = _ODD_COST * max(0.0, misjudged - _USUAL_SCATTER)
    return softness(cell, rbc_px, sight.blur) + edge + scale


def softness(cell: Cell, rbc_diameter_px: float, field_blur: float = 0.0) -> float:
    """Only the cell network measures a cell's own blur."""
    return (field_blur if cell.blur is None else cell.blur) + _PIXEL_BLUR / rbc_diameter_px
