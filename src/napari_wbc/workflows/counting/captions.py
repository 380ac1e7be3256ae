"""What is written and drawn on a frame, so that it agrees with the count."""

import math
from dataclasses import replace
from typing import cast

from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.observation import Mark
from napari_wbc.types import Cell, CellType
from napari_wbc.workflows.analysis import Result

RING = 1.25
"""The size of the ring round a counted cell, in that cell's own: clear of its outline."""


def counted_marks(result: Result) -> list[Mark]:
    """Where the frame shows cells that are in the count now."""
    return [mark for mark, cell in _marked(result) if cell.counted]


def captioned_cells(result: Result) -> list[Cell]:
    """The frame's cells, each with the type that it has in the count. Deleted ones have none."""
    marked = _marked(result)
    strangers = [
        cell
        for cell in result.segmentation.cells
        if all(math.dist(cell.centroid, mark.centroid) > mark.radius_px for mark, _ in marked)
    ]
    return strangers + [
        _at(mark, cell, cell.view.cell) for mark, cell in marked if cell.counted and cell.view
    ]


def _marked(result: Result) -> list[tuple[Mark, CountedCell]]:
    differential = result.differential
    if differential is None or result.observation is None:
        return []
    with differential.lock:
        marks = (mark for mark in result.observation.marks if mark.cell_id in differential)
        return [(mark, differential[mark.cell_id]) for mark in marks]


def _at(mark: Mark, counted: CountedCell, cell: Cell) -> Cell:
    row, col, radius = (round(value) for value in (*mark.centroid, RING * mark.radius_px))
    return replace(
        cell,
        centroid=mark.centroid,
        bbox=(row - radius, col - radius, row + radius, col + radius),
        cell_type=cast(CellType, counted.cell_type),  # a laboratory's own row is text as well
        unsure=counted.unsure,
    )
