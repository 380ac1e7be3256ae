"""The slide is cut into square blocks, each filled from its own seed."""

import itertools
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Block: TypeAlias = tuple[int, int]

BLOCK_UM = 128.0
BLOCK_MM2 = (BLOCK_UM / 1000) ** 2
# A shove travels about three cells, so a block needs to know this much of its neighbours.
NEIGHBORHOOD_UM = 32.0


def corners_of(block: Block) -> NDArray[np.float64]:
    return np.array([block, (block[0] + 1, block[1] + 1)], np.float64) * BLOCK_UM


def around(block: Block) -> list[Block]:
    steps = itertools.product((-1, 0, 1), repeat=2)
    return [(block[0] + di, block[1] + dj) for di, dj in steps if di or dj]


def reaching(corners_um: NDArray[np.float64]) -> Iterator[Block]:
    """The blocks whose cells may reach into a rectangle, having strayed and been shoved."""
    first = (corners_um[0] - NEIGHBORHOOD_UM) // BLOCK_UM
    last = (corners_um[1] + NEIGHBORHOOD_UM) // BLOCK_UM
    return itertools.product(
        range(int(first[0]), int(last[0]) + 1), range(int(first[1]), int(last[1]) + 1)
    )


def within(
    xy_um: NDArray[np.float64], corners_um: NDArray[np.float64], margin_um: float
) -> NDArray[np.bool_]:
    inside = (xy_um >= corners_um[0] - margin_um) & (xy_um <= corners_um[1] + margin_um)
    return np.asarray(inside.all(axis=-1))
