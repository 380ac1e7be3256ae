"""Where the cells lie. The slide is cut into square blocks, each filled from its own seed."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_wbc.simulator.red_cells import DRAWINGS, PLATELET_RADIUS_UM, RED_CELL_RADIUS_UM
from napari_wbc.simulator.sprites import Pose
from napari_wbc.types import CellType

NORMAL_SHARES = {
    CellType.NEUTROPHIL: 0.58,
    CellType.LYMPHOCYTE: 0.30,
    CellType.MONOCYTE: 0.07,
    CellType.EOSINOPHIL: 0.04,
    CellType.BASOPHIL: 0.01,
}
# The least, commonest and greatest diameter on a smear, where cells lie flat.
_DIAMETERS_UM = {
    CellType.NEUTROPHIL: (11.5, 13.0, 15.0),
    CellType.LYMPHOCYTE: (8.4, 9.2, 12.0),
    CellType.MONOCYTE: (14.0, 15.5, 19.0),
    CellType.EOSINOPHIL: (12.0, 13.5, 15.5),
    CellType.BASOPHIL: (10.5, 11.8, 14.0),
}
# A monolayer: red cells cover a little over a third of the glass.
_RED_CELLS_PER_MM2 = 8300
_PLATELETS_PER_RED_CELL = 1 / 18
# Over ten times a real smear's, so that a field at 100× mostly holds one.
_WHITE_CELLS_PER_MM2 = 170
# The chance that a white cell lies against the one placed before it.
_TOUCHING = 0.12

_BLOCK_UM = 128.0
# No cell reaches further than this from its centre.
_REACH_UM = 12.0
# A shove travels about three cells, so a block needs to know this much of its neighbours.
_NEIGHBORHOOD_UM = 32.0
_SHOVES = 12
# Several fields of a 10× objective; about 20 kB a block.
_CACHED_BLOCKS = 1024

_SMALL_CELL = np.dtype(
    [
        ("xy_um", float, 2),
        ("room_um", float),
        ("is_platelet", bool),
        ("drawing", int),
        ("angle", float),
        ("scale", float),
        ("stretch", float),
        ("density", float),
    ]
)


@dataclass(frozen=True)
class WhiteCell:
    """One white cell of a slide. It compares equal in every view that holds it."""

    cell_type: CellType
    position_um: tuple[float, float]
    """(x, y) of its centre on the slide."""
    diameter_um: float
    seed: int
    """Decides its looks."""


@dataclass(frozen=True)
class SmallCell:
    """A red cell or a platelet."""

    is_platelet: bool
    drawing: int
    pose: Pose
    density: float


class Layout:
    """The cells of an endless slide. What a block holds depends on the seed and its place alone."""

    def __init__(self, seed: int, shares: Mapping[CellType, float]) -> None:
        self._seed = seed
        self._odds = np.array([shares.get(cell_type, 0) for cell_type in NORMAL_SHARES], float)
        if set(shares) - set(NORMAL_SHARES) or not (self._odds.min() >= 0 < self._odds.sum()):
            raise ValueError(
                f"Shares must be of {', '.join(NORMAL_SHARES)}, none negative and not all zero."
            )
        self._odds /= self._odds.sum()
        self._white = lru_cache(_CACHED_BLOCKS)(self._place_white)
        self._scattered = lru_cache(_CACHED_BLOCKS)(self._scatter)
        self._settled = lru_cache(_CACHED_BLOCKS)(self._settle)

    def white_cells(self, corners_um: NDArray[np.float64]) -> list[WhiteCell]:
        """The white cells that may reach into a rectangle, always in the same order."""
        cells = [cell for block in _blocks(corners_um) for cell in self._white(*block)]
        positions = np.array([cell.position_um for cell in cells]).reshape(-1, 2)
        return list(itertools.compress(cells, _within(positions, corners_um, _REACH_UM)))

    def small_cells(self, corners_um: NDArray[np.float64]) -> Iterator[SmallCell]:
        """The red cells and platelets that may reach into a rectangle, always in the same order."""
        cells = np.concatenate([self._settled(*block) for block in _blocks(corners_um)])
        cells = cells[_within(cells["xy_um"], corners_um, 2 * RED_CELL_RADIUS_UM)]
        for (x, y), _, is_platelet, drawing, angle, scale, stretch, density in cells.tolist():
            pose = Pose(float(x), float(y), angle, scale, stretch)
            yield SmallCell(is_platelet, drawing, pose, density)

    def _rng(self, purpose: int, i: int, j: int) -> np.random.Generator:
        return np.random.default_rng([n % 2**32 for n in (self._seed, purpose, i, j)])

    def _place_white(self, i: int, j: int) -> list[WhiteCell]:
        """They stay wholly inside their block, so they cannot collide with another block's."""
        rng = self._rng(0, i, j)
        corners = _corners_um(i, j)
        cells: list[WhiteCell] = []
        for _ in range(rng.poisson(_WHITE_CELLS_PER_MM2 * (_BLOCK_UM / 1000) ** 2)):
            cell_type = list(NORMAL_SHARES)[rng.choice(len(self._odds), p=self._odds)]
            diameter = rng.triangular(*_DIAMETERS_UM[cell_type])
            x, y = rng.uniform(corners[0] + diameter / 2, corners[1] - diameter / 2)
            if cells and rng.random() < _TOUCHING:
                angle = rng.uniform(0, 2 * np.pi)
                apart = 0.47 * (diameter + cells[-1].diameter_um)
                x, y = cells[-1].position_um + apart * np.array([np.cos(angle), np.sin(angle)])
            if _within(np.array([[x, y]]), corners, -diameter / 2)[0] and all(
                math.dist((x, y), other.position_um) > 0.46 * (diameter + other.diameter_um)
                for other in cells
            ):
                seed = int(rng.integers(2**63))
                cells.append(WhiteCell(cell_type, (float(x), float(y)), diameter, seed))
        return cells

    def _scatter(self, i: int, j: int) -> NDArray[np.void]:
        """Red cells and platelets where they first fall, many on top of each other."""
        rng = self._rng(1, i, j)
        per_mm2 = _RED_CELLS_PER_MM2 * (1 + _PLATELETS_PER_RED_CELL)
        side = round(math.sqrt(per_mm2) * _BLOCK_UM / 1000)
        count = side * side
        cells = np.zeros(count, _SMALL_CELL)
        # Strayed far enough from a grid to hide it, yet leaving no large holes.
        grid = np.indices((side, side)).reshape(2, -1).T + rng.uniform(-0.5, 1.5, (count, 2))
        cells["xy_um"] = _corners_um(i, j)[0] + grid * _BLOCK_UM / side
        small = rng.random(count) < _PLATELETS_PER_RED_CELL / (1 + _PLATELETS_PER_RED_CELL)
        cells["is_platelet"] = small
        cells["drawing"] = rng.integers(DRAWINGS, size=count)
        cells["angle"] = rng.uniform(0, 2 * np.pi, count)
        cells["scale"] = 1 + np.where(small, 0.45, 0.16) * rng.triangular(-1, 0, 1, count)
        cells["stretch"] = 1 + np.where(small, 0.25, 0.16) * rng.beta(1, 4, count)
        cells["density"] = rng.triangular(0.8, 1, 1.2, count)
        # Most red cells keep a little clear of their neighbours; a few slide over them.
        clearance = np.where(rng.random(count) < 0.06, 0.6, rng.uniform(1, 1.3, count))
        room_um = np.where(small, 1.8 * PLATELET_RADIUS_UM, clearance * RED_CELL_RADIUS_UM)
        cells["room_um"] = room_um * cells["scale"]
        return cells

    def _settle(self, i: int, j: int) -> NDArray[np.void]:
        """A block's red cells and platelets once they and their neighbours have made room."""
        own = self._scattered(i, j).copy()
        around = [(i + di, j + dj) for di in (-1, 0, 1) for dj in (-1, 0, 1) if di or dj]
        others = np.concatenate([self._scattered(*block) for block in around])
        others = others[_within(others["xy_um"], _corners_um(i, j), _NEIGHBORHOOD_UM)]
        white = [cell for block in [(i, j), *around] for cell in self._white(*block)]
        xy_um = np.vstack([own["xy_um"], others["xy_um"], *(cell.position_um for cell in white)])
        white_room_um = [cell.diameter_um / 2 for cell in white]
        room_um = np.concatenate([own["room_um"], others["room_um"], white_room_um])
        own["xy_um"] = _shove_apart(xy_um, room_um, len(own) + len(others))[: len(own)]
        return own


def _shove_apart(
    xy_um: NDArray[np.float64], room_um: NDArray[np.float64], movable: int
) -> NDArray[np.float64]:
    """Moves the first `movable` discs out of each other's room, and out of the others'."""
    pairs = KDTree(xy_um).query_pairs(20, output_type="ndarray")
    a, b = np.vstack([pairs, pairs[:, ::-1]]).T
    a, b = a[a < movable], b[a < movable]
    wanted_um = room_um[a] + room_um[b]
    give = np.where(b < movable, 0.5, 1.0)
    points = xy_um[:, 0] + 1j * xy_um[:, 1]
    for _ in range(_SHOVES):
        away = points[a] - points[b]
        close = np.flatnonzero(np.abs(away) < wanted_um)
        np.add.at(
            points, a[close], (away * give)[close] * (wanted_um[close] / abs(away[close]) - 1)
        )
    return np.column_stack([points.real, points.imag])


def _corners_um(i: int, j: int) -> NDArray[np.float64]:
    return np.asarray(np.multiply([(i, j), (i + 1, j + 1)], _BLOCK_UM), np.float64)


def _blocks(corners_um: NDArray[np.float64]) -> Iterator[tuple[int, int]]:
    """The blocks whose cells may reach into a rectangle, having strayed and been shoved."""
    first = (corners_um[0] - _NEIGHBORHOOD_UM) // _BLOCK_UM
    last = (corners_um[1] + _NEIGHBORHOOD_UM) // _BLOCK_UM
    return itertools.product(
        range(int(first[0]), int(last[0]) + 1), range(int(first[1]), int(last[1]) + 1)
    )


def _within(
    xy_um: NDArray[np.float64], corners_um: NDArray[np.float64], margin_um: float
) -> NDArray[np.bool_]:
    inside = (xy_um >= corners_um[0] - margin_um) & (xy_um <= corners_um[1] + margin_um)
    return np.asarray(inside.all(axis=1))
