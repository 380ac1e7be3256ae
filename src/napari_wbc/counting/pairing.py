"""Pair the cells that a frame shows with those expected in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_wbc.counting.individuals import Individual, radius_px
from napari_wbc.counting.tracking.sights import Sight
from napari_wbc.types import Cell

# In radii of the larger cell. Even a small cell pressed against a large one lies further off.
_SAME, _WITHIN = 0.85, 1.0
# Cells this near, in sums of their radii, might be taken for one in another frame.
_NEIGHBORS = 1.5
# A cell this far inside the frame, in its radii, should have been found.
_WELL_INSIDE = 1.5


@dataclass(frozen=True)
class Expected:
    individual: Individual
    point: complex
    radius_px: float


@dataclass(frozen=True)
class Pairs:
    """Cells go by their index."""

    found: dict[int, Individual]
    inside: dict[int, Individual]
    """For a cell left over, the individual that it seems to be a part of."""
    missing: list[tuple[Individual, int | None]]
    """Those not found that should have been, each with the cell that lies on its place."""
    neighbors: list[tuple[int, int]]


def pair_up(expected: Sequence[Expected], cells: Sequence[Cell], sight: Sight) -> Pairs:
    points = np.array([complex(*cell.centroid) for cell in cells], complex)
    radii = np.array([radius_px(cell) for cell in cells])
    expected_points = np.array([known.point for known in expected], complex)
    reach = np.maximum(radii[:, None], [known.radius_px for known in expected])
    distances = np.abs(points[:, None] - expected_points) / reach
    near = np.argwhere(distances < _WITHIN)
    found: dict[int, Individual] = {}
    inside: dict[int, Individual] = {}
    covering: dict[int, int] = {}
    taken: set[int] = set()
    for index, other in near[np.argsort(distances[tuple(near.T)], kind="stable")].tolist():
        inside.setdefault(index, expected[other].individual)
        covering.setdefault(other, index)
        if distances[index, other] < _SAME and index not in found and other not in taken:
            found[index] = expected[other].individual
            taken.add(other)
    missing = [
        (known.individual, covering.get(other))
        for other, known in enumerate(expected)
        if other not in taken
        and sight.shows(known.point, known.radius_px * (1 if other in covering else _WELL_INSIDE))
        and not (other in covering and cells[covering[other]].cut_off)
    ]
    touching = np.abs(points[:, None] - points) < _NEIGHBORS * (radii[:, None] + radii)
    neighbors = [(first, second) for first, second in np.argwhere(np.tril(touching, -1)).tolist()]
    return Pairs(found, inside, missing, neighbors)
