"""Where everything lies on an endless slide."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from napari_wbc.simulator import blocks, scattering
from napari_wbc.simulator.blocks import BLOCK_MM2, NEIGHBORHOOD_UM, Block, corners_of, within
from napari_wbc.simulator.bloods import Blood
from napari_wbc.simulator.debris import DEBRIS_DIAMETERS_UM, Debris, DebrisKind
from napari_wbc.simulator.film import THICK_LAYERS, Film
from napari_wbc.simulator.red_cells import RED_CELL_RADIUS_UM
from napari_wbc.simulator.sprites import Pose
from napari_wbc.types import CellType

# The least, commonest and greatest diameter on a smear, where cells lie flat.
_DIAMETERS_UM = {
    CellType.NEUTROPHIL: (11.5, 13.0, 15.0),
    CellType.LYMPHOCYTE: (8.4, 9.2, 12.0),
    CellType.MONOCYTE: (14.0, 15.5, 19.0),
    CellType.EOSINOPHIL: (12.0, 13.5, 15.5),
    CellType.BASOPHIL: (10.5, 11.8, 14.0),
    CellType.BLAST: (12.0, 14.0, 18.0),
}
# Nothing reaches further than this from its centre.
_REACH_UM = 12.0
# In a crowd, white cells have to search for room, and fill their blocks to the edge.
_TRIES_IN_A_CROWD = 20
# Several fields of a 10× objective; about 20 kB a block.
_CACHED_BLOCKS = 1024
# Each use of chance has a stream of its own; the layers of a thick film follow the last.
_WHITE, _RED, _DEBRIS, _FILM = range(4)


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


_Large = TypeVar("_Large", WhiteCell, Debris)


class Layout:
    """The cells of an endless slide. What a block holds depends on the seed and its place alone."""

    def __init__(self, seed: int, blood: Blood, film: Film) -> None:
        self._seed, self._blood, self._film = seed, blood, film
        self._odds = np.array([blood.shares.get(kind, 0) for kind in _DIAMETERS_UM], float)
        if set(blood.shares) - set(_DIAMETERS_UM) or not (self._odds.min() >= 0 < self._odds.sum()):
            raise ValueError(
                f"Shares must be of {', '.join(_DIAMETERS_UM)}, none negative and not all zero."
            )
        self._odds /= self._odds.sum()
        self._white = lru_cache(_CACHED_BLOCKS)(self._place_white)
        self._debris = lru_cache(_CACHED_BLOCKS)(self._place_debris)
        self._scattered = lru_cache(_CACHED_BLOCKS)(self._scatter)
        self._settled = lru_cache(_CACHED_BLOCKS)(self._spread)

    def white_cells(self, corners_um: NDArray[np.float64]) -> list[WhiteCell]:
        """The white cells that may reach into a rectangle, always in the same order."""
        return _near([c for b in blocks.reaching(corners_um) for c in self._white(b)], corners_um)

    def debris(self, corners_um: NDArray[np.float64]) -> list[Debris]:
        """The debris that may reach into a rectangle."""
        return _near([d for b in blocks.reaching(corners_um) for d in self._debris(b)], corners_um)

    def small_cells(self, corners_um: NDArray[np.float64]) -> Iterator[SmallCell]:
        """The red cells and platelets that may reach into a rectangle, always in the same order."""
        cells = np.concatenate([self._settled(block) for block in blocks.reaching(corners_um)])
        cells = cells[within(cells["xy_um"], corners_um, 2 * RED_CELL_RADIUS_UM)]
        for (x, y), _, _, is_platelet, drawing, angle, scale, stretch, density in cells.tolist():
            pose = Pose(float(x), float(y), angle, scale, stretch)
            yield SmallCell(is_platelet, drawing, pose, density)

    def _rng(self, purpose: int, block: Block) -> np.random.Generator:
        return np.random.default_rng([n % 2**32 for n in (self._seed, purpose, *block)])

    def _place_white(self, block: Block) -> list[WhiteCell]:
        """Sparse cells stay wholly inside their block; a crowd avoids the blocks filled before."""
        rng, corners = self._rng(_WHITE, block), corners_of(block)
        crowded = self._blood.crowded
        before = [b for b in blocks.around(block) if crowded and _turn(b) < _turn(block)]
        cells = [cell for other in before for cell in self._white(other)]
        others = len(cells)
        for _ in range(rng.poisson(self._blood.white_cells_per_mm2 * BLOCK_MM2)):
            cell_type = list(_DIAMETERS_UM)[rng.choice(len(self._odds), p=self._odds)]
            diameter = rng.triangular(*_DIAMETERS_UM[cell_type])
            inset = 0 if crowded else diameter / 2
            taken = _positions(cells)
            least = 0.46 * (diameter + np.array([cell.diameter_um for cell in cells]))
            for _ in range(_TRIES_IN_A_CROWD if crowded else 1):
                xy = rng.uniform(corners[0] + inset, corners[1] - inset)
                if cells and rng.random() < self._blood.touching:
                    angle = rng.uniform(0, 2 * np.pi)
                    apart = 0.47 * (diameter + cells[-1].diameter_um)
                    xy = taken[-1] + apart * np.array([np.cos(angle), np.sin(angle)])
                if within(xy, corners, -inset) and (np.hypot(*(taken - xy).T) > least).all():
                    position = float(xy[0]), float(xy[1])
                    cells.append(WhiteCell(cell_type, position, diameter, int(rng.integers(2**63))))
                    break
        own = cells[others:]
        return list(itertools.compress(own, self._lies_in(0, block, _positions(own))))

    def _place_debris(self, block: Block) -> list[Debris]:
        rng, pieces = self._rng(_DEBRIS, block), []
        for _ in range(rng.poisson(self._blood.debris_per_mm2 * BLOCK_MM2)):
            kind = list(DebrisKind)[rng.integers(len(DebrisKind))]
            x, y = (corners_of(block)[0] + blocks.BLOCK_UM * rng.random(2)).tolist()
            diameter = rng.triangular(*DEBRIS_DIAMETERS_UM)
            pieces.append(Debris(kind, (x, y), diameter, int(rng.integers(2**63))))
        return pieces

    def _scatter(self, block: Block, layer: int) -> NDArray[np.void]:
        rng = self._rng(_FILM + layer if layer else _RED, block)
        cells = scattering.scatter(rng, corners_of(block)[0], self._blood)
        return cells[self._lies_in(layer, block, cells["xy_um"])]

    def _lies_in(self, layer: int, block: Block, xy_um: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which of these places of a layer the film is thick enough to fill."""
        chance = self._film.layers(xy_um[:, 0]) - layer
        return np.asarray(self._rng(_FILM, block).random(len(xy_um)) < chance)

    def _spread(self, block: Block) -> NDArray[np.void]:
        thick = self._film.layers(corners_of(block)[0, 0]) > 1
        return np.concatenate([self._settle(block, n) for n in range(THICK_LAYERS if thick else 1)])

    def _settle(self, block: Block, layer: int) -> NDArray[np.void]:
        """A layer of a block's small cells, once they and their neighbours have made room."""
        own, corners = self._scattered(block, layer).copy(), corners_of(block)
        if len(own) == 0:
            return own
        others = np.concatenate([self._scattered(other, layer) for other in blocks.around(block)])
        others = others[within(others["xy_um"], corners, NEIGHBORHOOD_UM)]
        near = [block, *blocks.around(block)]
        fixed: list[WhiteCell | Debris] = [cell for b in near for cell in self._white(b)]
        # Stain and dirt settle on a dry film, but platelets clump before it is spread.
        fixed += [d for b in near for d in self._debris(b) if d.kind is DebrisKind.PLATELET_CLUMP]
        room_um = np.array([thing.diameter_um / 2 for thing in fixed])
        xy_um = scattering.shove_apart(np.concatenate([own, others]), _positions(fixed), room_um)
        own["xy_um"] = xy_um[: len(own)]
        return own[within(own["xy_um"], corners, NEIGHBORHOOD_UM - 2 * RED_CELL_RADIUS_UM)]


def _turn(block: Block) -> int:
    """When a block is filled. No two neighbours have the same turn."""
    return block[0] % 2 + 2 * (block[1] % 2)


def _positions(things: Sequence[WhiteCell | Debris]) -> NDArray[np.float64]:
    return np.array([thing.position_um for thing in things]).reshape(-1, 2)


def _near(things: list[_Large], corners_um: NDArray[np.float64]) -> list[_Large]:
    """Those that may reach into a rectangle."""
    near = within(_positions(things), corners_um, _REACH_UM)
    return list(itertools.compress(things, near))
