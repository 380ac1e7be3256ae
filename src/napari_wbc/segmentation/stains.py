"""Telling stains apart by their optical density, whatever the laboratory."""

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.shapes import Gray

MIN_DENSITY = 0.07
"""Green density below which even the palest red cell cannot be told from glass."""

HUE_STEP = 0.08
"""The `purple_share` of one field's red cells varies by less than this."""

_BLACK = 2.1

# A nucleus exceeds the red cells' purple by a fixed step, plus a share of their density,
# because red cells that overlap double theirs.
_PURPLE_STEP, _PURPLE_PER_DENSITY = 0.13, 0.3
# Or it has this much more red than blue density, beyond what a red cell as dense would have.
_BLUE_STEP = 0.3
# Or it has this much purple, and is this far from the red cells' hue.
_UNLIKE = 0.38


def purple(density: Gray) -> Gray:
    """Green minus blue density: haemoglobin absorbs both, the nuclear dyes hardly any blue."""
    return np.subtract(density[..., 1], density[..., 2])


def purple_share(density: Gray) -> Gray:
    """`purple` for each unit of green density: a hue, which a pile of red cells shares with one."""
    return np.asarray(purple(density) / np.maximum(density[..., 1], MIN_DENSITY))


def hue_distance(density: Gray, red_cell: Gray) -> Gray:
    """How far the red and blue densities, for each unit of green, are from the red cells' own.

    Red counts half, since it varies more among them. The distance is negative towards more blue
    density, which is where stray light moves a pile of red cells.
    """
    own = red_cell / max(red_cell[1], MIN_DENSITY)
    green = np.maximum(density[..., 1], MIN_DENSITY)
    red, blue = (density[..., 0] / green - own[0]) / 2, own[2] - density[..., 2] / green
    return np.asarray(np.copysign(np.sqrt(red * red + blue * blue), blue))


def is_black(density: Gray) -> NDArray[np.bool_]:
    """No light at all: the rim of the field of view, or a bar. Every stain lets some colour by."""
    return np.asarray(np.minimum(density[..., 0], density[..., 2]) > _BLACK)


def absorbed(density: Gray, red_cell: Gray) -> Gray:
    """The light that a green density takes, as a share of what a red cell takes.

    Optics blur light and not density, so a cell's true edge is where this is a half.
    """
    return np.asarray(np.expm1(-density) / np.expm1(-max(red_cell[1], 2 * MIN_DENSITY)), "f4")


def nuclear_score(density: Gray, red_cell: Gray) -> Gray:
    """0 for the red cells' own colour, and past 1 for a nucleus, be it magenta or blue."""
    # Beside yellowish red cells, bare glass must not count as purple.
    excess = purple(density) - max(float(purple(red_cell)), 0)
    score = excess / (_PURPLE_STEP + _PURPLE_PER_DENSITY * red_cell[1])
    hue = red_cell / max(red_cell[1], MIN_DENSITY)
    bluer = density[..., 0] - density[..., 2] - density[..., 1] * (hue[0] - hue[2])
    # Grey dirt is bluer than a pink red cell too, but it is not purple.
    score = np.maximum(score, np.minimum(bluer / _BLUE_STEP, purple(density) / _PURPLE_STEP))
    # However dense the red cells are, no pile of them has another hue.
    unlike = np.minimum(hue_distance(density, red_cell), purple(density))
    return np.asarray(np.maximum(score, (unlike - _PURPLE_STEP) / (_UNLIKE - _PURPLE_STEP)))


def median(values: Gray) -> Gray:
    """Along the first axis. Numpy's own is slow on few values."""
    ranked = np.sort(values.T)
    return np.asarray((ranked[..., (len(values) - 1) // 2] + ranked[..., len(values) // 2]) / 2)


def weighted_quantile(
    values: NDArray[np.floating], weights: NDArray[np.floating], q: float
) -> float:
    order = np.argsort(values, kind="stable")
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, q * running[-1])]])
