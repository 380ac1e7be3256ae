"""How red cells and platelets fall on a block, stack up and make room for each other."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_wbc.simulator.blocks import BLOCK_UM
from napari_wbc.simulator.bloods import Blood
from napari_wbc.simulator.red_cells import DRAWINGS, PLATELET_RADIUS_UM, RED_CELL_RADIUS_UM

_SHOVES = 12
_LONGEST_STACK = 12

_SMALL_CELL = np.dtype(
    [
        ("xy_um", float, 2),
        ("room_um", float),
        ("leads", bool),
        ("is_platelet", bool),
        ("drawing", int),
        ("angle", float),
        ("scale", float),
        ("stretch", float),
        ("density", float),
    ]
)


def scatter(
    rng: np.random.Generator, corner_um: NDArray[np.float64], blood: Blood
) -> NDArray[np.void]:
    """One layer where it first falls. A cell that `leads` lies alone or begins a stack."""
    platelets = blood.platelets_per_red_cell * blood.stack
    per_mm2 = blood.red_cells_per_mm2 / blood.stack * (1 + platelets)
    side = round(math.sqrt(per_mm2) * BLOCK_UM / 1000)
    count = side * side
    cells = np.zeros(count, _SMALL_CELL)
    # Strayed far enough from a grid to hide it, yet leaving no large holes.
    stray = 0.5 + rng.uniform(-1, 1, (count, 2)) / math.sqrt(blood.stack)
    cells["xy_um"] = (
        corner_um + (np.indices((side, side)).reshape(2, -1).T + stray) * BLOCK_UM / side
    )
    small = rng.random(count) < platelets / (1 + platelets)
    cells["leads"] = True
    cells["is_platelet"] = small
    cells["drawing"] = rng.integers(DRAWINGS, size=count)
    cells["angle"] = rng.uniform(0, 2 * np.pi, count)
    spread = np.where(small, 0.45, blood.red_spread) * rng.triangular(-1, 0, 1, count)
    cells["scale"] = np.where(small, 1, blood.red_size) * (1 + spread)
    cells["stretch"] = 1 + np.where(small, 0.25, blood.red_stretch) * rng.beta(1, 4, count)
    cells["density"] = rng.triangular(0.8, 1, 1.2, count)
    # Most red cells keep a little clear of their neighbours; a few slide over them.
    clearance = np.where(rng.random(count) < 0.06, 0.6, rng.uniform(1, 1.3, count))
    room_um = np.where(small, 1.8 * PLATELET_RADIUS_UM, clearance * RED_CELL_RADIUS_UM)
    cells["room_um"] = room_um * cells["scale"]
    return _stacked(rng, cells, blood.stack) if blood.stack > 1 else cells


def _stacked(rng: np.random.Generator, cells: NDArray[np.void], mean: float) -> NDArray[np.void]:
    """Each red cell becomes a bent row of them, which lean like a fallen pile of coins."""
    lengths = np.minimum(1 + rng.negative_binomial(3, 3 / (mean + 2), len(cells)), _LONGEST_STACK)
    lengths[cells["is_platelet"]] = 1
    coins = np.repeat(cells, lengths)
    count, length = len(coins), np.repeat(lengths, lengths)
    place = np.arange(count) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    from_middle = place - (length - 1) / 2
    bend = np.repeat(rng.normal(0, 0.16, len(cells)), lengths) * from_middle
    step_um = np.repeat(rng.uniform(2.4, 4.2, len(cells)), lengths)
    along = step_um * from_middle * np.exp(1j * (coins["angle"] + bend / 2))
    coins["xy_um"] += np.column_stack([along.real, along.imag]) + rng.normal(0, 0.35, (count, 2))
    coins["leads"] = place == 0
    coins["drawing"] = rng.integers(DRAWINGS, size=count)
    # A leaning disc is seen as wide as ever across the stack, and shorter along it.
    lean = np.where(length > 1, rng.uniform(1, 1.14, count), 1)
    coins["angle"] += bend + np.pi / 2
    coins["scale"] *= rng.uniform(0.95, 1.05, count) / lean
    coins["stretch"] = np.where(length > 1, lean, coins["stretch"])
    return coins


def shove_apart(
    cells: NDArray[np.void], fixed_xy_um: NDArray[np.float64], fixed_room_um: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Where the cells lie once out of each other's room, and out of that of the fixed discs."""
    xy_um = np.vstack([cells["xy_um"], fixed_xy_um])
    room_um = np.concatenate([cells["room_um"], fixed_room_um])
    stack = np.cumsum(np.append(cells["leads"], np.ones(len(fixed_room_um), bool)))
    pairs = KDTree(xy_um).query_pairs(20, output_type="ndarray")
    a, b = np.vstack([pairs, pairs[:, ::-1]]).T
    moves = (a < len(cells)) & (stack[a] != stack[b])
    a, b = a[moves], b[moves]
    wanted_um = room_um[a] + room_um[b]
    give = np.where(b < len(cells), 0.5, 1.0) / np.bincount(stack)[stack[a]]
    points = xy_um[:, 0] + 1j * xy_um[:, 1]
    for _ in range(_SHOVES):
        away = points[a] - points[b]
        close = np.flatnonzero(np.abs(away) < wanted_um)
        shoves = np.zeros(stack[-1] + 1, complex)
        needed = (away * give)[close] * (wanted_um[close] / abs(away[close]) - 1)
        np.add.at(shoves, stack[a[close]], needed)
        points += shoves[stack]
    return np.column_stack([points.real, points.imag])[: len(cells)]
