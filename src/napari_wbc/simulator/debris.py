"""What lies on a slide and is no cell: precipitated stain, dirt and clumped platelets."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from napari_wbc.simulator.red_cells import DRAWINGS, PLATELET_RADIUS_UM, platelet
from napari_wbc.simulator.sprites import (
    SPRITE_PIXEL_UM,
    Canvas,
    Plane,
    Pose,
    SlideWindow,
    Sprite,
    blur,
    cover,
)

# From a giant platelet's size to more than a monocyte's.
DEBRIS_DIAMETERS_UM = (4.0, 9.0, 18.0)
# The natural-log RGB density of one unit of dirt: grey, towards brown.
DIRT_COLOR = (0.85, 1.0, 1.1)


class DebrisKind(StrEnum):
    PRECIPITATE = "precipitate"
    DIRT = "dirt"
    PLATELET_CLUMP = "platelet_clump"


@dataclass(frozen=True)
class Debris:
    """One piece of debris on a slide."""

    kind: DebrisKind
    position_um: tuple[float, float]
    diameter_um: float
    seed: int


@lru_cache(32)
def deposit(piece: Debris) -> Sprite:
    """Its azure, blue, eosin and dirt."""
    radius_um = piece.diameter_um / 2
    canvas = Canvas(1.18 * radius_um + 1.3, np.random.default_rng(piece.seed))
    return Sprite(_PAINTERS[piece.kind](canvas, radius_um))


def _precipitate(canvas: Canvas, radius_um: float) -> Plane:
    """Violet-black grains, from a loose sprinkling to a crust with a solid heart."""
    rng = canvas.rng
    depth = canvas.outline(radius_um, wobble=0.2, frill=0.04) / radius_um
    crowding = depth + 0.22 * canvas.texture(0.6)
    grains = np.maximum(canvas.granules(rng.uniform(1, 3), 0.16), canvas.granules(0.5, 0.32))
    crust = cover(crowding + 0.12 * canvas.texture(0.15) - rng.uniform(0.35, 1.1), 0.05)
    dye = cover(depth, 0.1) * np.maximum(cover(crowding - 0.2, 0.1) * grains, crust)
    dye *= rng.uniform(0.8, 1.5) * (1 + 0.15 * canvas.texture(0.15))
    return np.dstack([dye, 0.4 * dye, 0 * dye, rng.uniform(0, 0.3) * dye])


def _dirt(canvas: Canvas, radius_um: float) -> Plane:
    """A speck or a fibre that has taken a little stain. It stands above the plane of focus."""
    rng = canvas.rng
    if rng.random() < 0.3:
        along = np.linspace(-1, 1, 72)
        spine = 0.9 * radius_um * (along + 0.3j * np.sin(along * rng.uniform(1, 4) + rng.normal()))
        turned = spine * np.exp(1j * rng.uniform(0, np.pi))
        depth = canvas.discs(turned, np.full(72, rng.uniform(0.4, 0.9)))
    else:
        depth = canvas.outline(0.7 * radius_um, wobble=0.25, frill=0.06)
        depth += 0.35 * canvas.texture(0.6)
    speck = cover(depth) * rng.uniform(0.5, 2) * (1 + 0.2 * canvas.texture(0.4))
    speck = blur(speck, rng.uniform(0.08, 0.45))
    return np.dstack([rng.uniform(0, 0.15) * speck, 0 * speck, 0 * speck, speck])


def _platelet_clump(canvas: Canvas, radius_um: float) -> Plane:
    """From a few platelets to dozens, stuck together and partly on top of each other."""
    rng, size = canvas.rng, len(canvas.x)
    window = SlideWindow.around((0, 0), (size, size), SPRITE_PIXEL_UM)
    dyes = np.zeros((size, size, 4), np.float32)
    count = round(0.8 * (radius_um / PLATELET_RADIUS_UM) ** 2)
    # A sunflower's spiral fills a disc evenly; straying and squashing hide it.
    spiral = np.sqrt(np.arange(count) / count) * np.exp(2.4j * np.arange(count))
    spiral = spiral.real + 1j * rng.uniform(0.55, 1) * spiral.imag
    for place in (radius_um - 0.5) * spiral * np.exp(1j * rng.uniform(0, np.pi)):
        x_um, y_um = rng.normal((place.real, place.imag), 0.4)
        pose = Pose(x_um, y_um, rng.uniform(0, 2 * np.pi), rng.uniform(0.8, 1.4))
        if placed := platelet(int(rng.integers(DRAWINGS))).place(pose, window):
            below = dyes[placed[0]][..., :3]
            below[:] = np.maximum(below, placed[1]) + 0.4 * np.minimum(below, placed[1])
    return dyes


_PAINTERS: dict[DebrisKind, Callable[[Canvas, float], Plane]] = {
    DebrisKind.PRECIPITATE: _precipitate,
    DebrisKind.DIRT: _dirt,
    DebrisKind.PLATELET_CLUMP: _platelet_clump,
}
