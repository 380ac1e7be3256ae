"""Red cells and platelets: a few dozen drawings, which turning, sizing and stretching multiply."""

from functools import cache

import numpy as np

from napari_wbc.simulator.sprites import Canvas, Sprite, cover

RED_CELL_RADIUS_UM = 3.75
PLATELET_RADIUS_UM = 1.15
DRAWINGS = 96
# The share of pale cells that keep a spot of haemoglobin in the middle.
_TARGET_CELLS = 0.08


@cache
def red_cell(drawing: int, pale: bool) -> tuple[Sprite, Sprite]:
    """A red cell's haemoglobin, and the area that it covers. A pale one is a thin ring."""
    rng = np.random.default_rng([1, drawing])
    canvas = Canvas(RED_CELL_RADIUS_UM + 0.9, rng)
    depth = canvas.outline(RED_CELL_RADIUS_UM, rng.uniform(0.012, 0.035), frill=0.004)
    area = cover(depth, 0.13)

    # The dimple of the biconcave disc: a third to a half of the cell wide, seldom quite round.
    squash = rng.uniform(1, 1.12) if rng.random() < 0.85 else rng.uniform(1.2, 1.5)
    x, y = (canvas.x - rng.normal(0, 0.18)) / squash, (canvas.y - rng.normal(0, 0.18)) * squash
    from_dimple = np.hypot(x, y) + 0.09 * canvas.texture(0.6)
    dimple_um = rng.uniform(2.0, 2.75) if pale else rng.uniform(1.3, 1.95)
    dimple = cover(dimple_um - from_dimple, rng.uniform(0.55, 0.85))
    pallor = rng.uniform(0.8, 0.97) if pale else rng.triangular(0.3, 0.8, 0.92)
    thickness = (1 - pallor * dimple) * (0.72 + 0.3 * cover(depth, 0.7)) * (0.8 if pale else 1)
    if pale and rng.random() < _TARGET_CELLS:
        thickness += 0.5 * cover(0.9 - from_dimple, 0.35)
    mottle = 1 + 0.05 * canvas.texture(0.9) + 0.025 * canvas.texture(0.15)
    # The cell is a weak lens, which leaves a bright fringe just outside it.
    fringe = 0.07 * np.exp(-(((depth + 0.3) / 0.2) ** 2))
    return Sprite(area * thickness * mottle - fringe), Sprite(area)


@cache
def platelet(drawing: int) -> Sprite:
    """A platelet's azure, blue and eosin: purple granules in a pale, ragged body."""
    rng = np.random.default_rng([2, drawing])
    canvas = Canvas(PLATELET_RADIUS_UM + 0.8, rng)
    depth = canvas.outline(PLATELET_RADIUS_UM, wobble=0.07, frill=0.015)
    body = cover(depth, 0.2)
    core = cover(depth - rng.uniform(0.15, 0.4), 0.2)
    granules = rng.uniform(0.12, 0.3) + 0.36 * canvas.granules(3, 0.16)
    return Sprite(np.dstack([0.05 * body + core * granules, 0.22 * body, 0.08 * core]))
