"""What else could lie under the objective: other neighbours, no neighbours, and impostors.

A scene is a crop in optical density, where stains add up, with the masks of its middle object.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX
from napari_wbc.segmentation.shapes import Gray, blur

_MIDDLE = (CROP_PX - 1) / 2
_ROWS, _COLS = np.indices((CROP_PX, CROP_PX), np.float32) - _MIDDLE


@dataclass
class Scene:
    density: Gray
    nucleus: Gray
    cell: Gray

    def cover(self, other: Gray, where: Gray) -> None:
        self.density = cv2.blendLinear(self.density, other, 1 - where, where)

    def add(self, color: Gray, amount: Gray) -> None:
        self.density += cv2.merge([amount * float(channel) for channel in color])


def texture(rng: Generator, grain_px: float) -> Gray:
    """Smooth noise with a deviation of about 1."""
    side = int(CROP_PX / grain_px) + 2
    noise = rng.standard_normal((side, side), np.float32)
    return cv2.resize(noise, (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC)


def nuclear_color(rng: Generator) -> Gray:
    return np.array([rng.uniform(0.35, 1.05), 1, rng.uniform(0.1, 0.6)], np.float32)


def spread_cytoplasm(scene: Scene, most: float, rng: Generator) -> None:
    """Pull the cytoplasm outwards, more on some sides than on others, and leave the nucleus be."""
    inside = cv2.distanceTransform((scene.nucleus < 0.5).view(np.uint8), cv2.DIST_L2, 5)
    away = blur(np.minimum(inside, CROP_PX), 1.5)
    rim_px = max(float((away * scene.cell).max()), 3)
    pull = rng.uniform(0, most) + rng.uniform(0, 0.6) * most * texture(rng, rng.uniform(15, 50))
    # The gain levels off past the new rim, so that the neighbours are moved and not stretched.
    shift = np.minimum(away * (1 - 1 / np.maximum(1 + pull, 0.8)), rim_px * np.maximum(pull, 0) + 1)
    center = _centroid(scene.nucleus) - _MIDDLE
    x, y = _COLS - np.float32(center[0]), _ROWS - np.float32(center[1])
    share = (shift / (cv2.magnitude(x, y) + 1)).astype(np.float32)
    source = _COLS + _MIDDLE - share * x, _ROWS + _MIDDLE - share * y
    scene.density, scene.nucleus, scene.cell = (
        cv2.remap(image, *source, cv2.INTER_LINEAR)
        for image in (scene.density, scene.nucleus, scene.cell)
    )


def clear_surroundings(scene: Scene, rng: Generator) -> None:
    """Rapid stains dissolve the red cells, and leave at most their ghosts."""
    outside = 1 - blur(cv2.dilate(scene.cell, np.ones((3, 3), np.uint8)), 0.7)
    scene.cover(scene.density * np.float32(rng.choice([0, rng.uniform(0, 0.3)])), outside)
    if rng.random() < 0.5:
        film = np.maximum(texture(rng, rng.uniform(3, 12)), 0) * rng.uniform(0.01, 0.07)
        scene.add(rng.uniform(0.5, 1.5, 3), film * outside)


def lay_among(scene: Scene, red_cells: Scene) -> None:
    """Other red cells, pressed right against the cell. Its mask is then exact by construction."""
    scene.cover(red_cells.density, 1 - scene.cell**2)


def add_neighbor(scene: Scene, neighbor: Scene, rng: Generator) -> None:
    """Another white cell, pressed against the middle one."""
    reach = sum(np.sqrt(one.cell.sum() / np.pi) for one in (scene, neighbor))
    step = reach * rng.uniform(0.82, 1.05) * np.exp(2j * np.pi * rng.random())
    dx, dy = _centroid(scene.cell) - _centroid(neighbor.cell) + (step.real, step.imag)
    shift = np.array([[1, 0, round(dx)], [0, 1, round(dy)]], np.float32)
    density, cell = (
        cv2.warpAffine(x, shift, (CROP_PX,) * 2) for x in (neighbor.density, neighbor.cell)
    )
    scene.cover(density, cell * (1 - scene.cell))


def cut_off(scene: Scene, rng: Generator) -> None:
    """The frame's edge runs through the crop."""
    beyond = rng.choice([-1, 1]) * (_ROWS, _COLS)[rng.integers(2)] > rng.uniform(6, 45)
    scene.density[beyond] = scene.nucleus[beyond] = scene.cell[beyond] = 0


def darken_red_cells(scene: Scene, rng: Generator, *, only_middle: bool) -> None:
    """Some stains make red cells as dark and as purple as nuclei."""
    green = np.maximum(scene.density[..., 1], 0)
    stained = green[::4, ::4][green[::4, ::4] > 0.08]
    amount = green * np.float32(rng.uniform(0.5, 2.2) / (stained.mean() if stained.size else 1))
    dark = cv2.merge([amount * float(channel) for channel in nuclear_color(rng)])
    scene.cover(dark, scene.cell if only_middle else np.ones_like(green))


def add_parasites(scene: Scene, rng: Generator) -> None:
    """Rings, dots and stippling in the middle red cell."""
    marks = np.zeros_like(scene.cell)
    for _ in range(rng.integers(1, 5)):
        center = (_MIDDLE + rng.normal(0, 6, 2)).astype(int).tolist()
        cv2.circle(marks, center, int(rng.integers(1, 6)), 1, int(rng.choice([1, 2, -1])))
    if rng.random() < 0.4:
        marks += 0.6 * (texture(rng, 2.5) > 0.8)
    scene.add(nuclear_color(rng) * rng.uniform(0.5, 2), blur(marks, 0.8) * scene.cell)


def add_dirt(scene: Scene, rng: Generator) -> None:
    """A stain deposit, a speck of dirt or an eyepiece pointer becomes the middle object."""
    turned = (_COLS + 1j * _ROWS) * np.complex64(np.exp(2j * np.pi * rng.random()))
    radius = CROP_RBC_PX * rng.uniform(0.25, 0.8)
    color = nuclear_color(rng)
    match rng.integers(4):
        case 0:  # A pointer or a scale bar.
            half_width = np.minimum(
                rng.uniform(2, 12), (turned.real + radius) * rng.uniform(0.2, 2)
            )
            shape = (np.abs(turned.imag) < half_width) & (turned.real < rng.uniform(15, 90))
            amount, color = np.ones_like(scene.cell), rng.choice([color, rng.uniform(0.2, 1, 3)])
        case 1:  # Dirt, which has no colour of its own.
            shape = np.abs(turned) < radius * (1 + 0.35 * texture(rng, rng.uniform(6, 20)))
            amount, color = 1 + 0.3 * texture(rng, 6), 0.3 * color + rng.uniform(0.6, 0.8, 3)
        case _:  # Precipitated stain, or a clump of platelets.
            grains = texture(rng, rng.uniform(2, 6))
            shape = np.abs(turned) < radius * (1 + 0.45 * texture(rng, rng.uniform(5, 14)))
            amount = np.maximum(grains + rng.uniform(-0.2, 0.6), 0)
    scene.cell = blur(shape.astype(np.float32), rng.uniform(0.6, 1.8))
    scene.add(color * rng.uniform(0.7, 2.2), amount * scene.cell)


def smudge(scene: Scene, rng: Generator) -> None:
    """Burst the cell: the cytoplasm is gone, and the nucleus is dragged out, pale and frayed."""
    weights = scene.nucleus.ravel() / max(scene.nucleus.sum(), 1)
    color = weights @ scene.density.reshape(-1, 3) * rng.uniform(0.35, 0.8)
    scene.cover(np.zeros_like(scene.density), cv2.dilate(scene.cell, np.ones((5, 5), np.uint8)))
    turn = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), rng.uniform(0, 360), 1)
    streaks = cv2.blur(texture(rng, 2.5), (int(rng.integers(2, 12)), 1))
    streaks = cv2.warpAffine(streaks, turn, (CROP_PX,) * 2, borderMode=cv2.BORDER_REFLECT)
    along = turn[0, 0] * _COLS + turn[1, 0] * _ROWS
    across = turn[0, 1] * _COLS + turn[1, 1] * _ROWS
    radius = np.hypot(along / rng.uniform(1, 1.7), across) / (CROP_RBC_PX * rng.uniform(0.55, 0.85))
    ragged = 1 - radius + 0.16 * texture(rng, rng.uniform(8, 20)) + 0.15 * streaks
    scene.nucleus = scene.cell = (ragged * rng.uniform(4, 10) + 0.5).clip(0, 1).astype(np.float32)
    holes = 1 + rng.uniform(0.1, 0.3) * streaks + rng.uniform(0.05, 0.2) * texture(rng, 5)
    scene.add(color, scene.cell * np.maximum(holes, 0))


def _centroid(mask: Gray) -> Gray:
    moments = cv2.moments(mask)
    return np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
