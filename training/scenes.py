"""What else could lie under the objective: other neighbours, no neighbours, and impostors.

A scene is a crop in optical density, where stains add up, with the masks of its middle object.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX
from napari_wbc.segmentation.shapes import Gray, blur

MIDDLE = (CROP_PX - 1) / 2
ROWS, COLS = np.indices((CROP_PX, CROP_PX), np.float32) - MIDDLE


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
    center = centroid(scene.nucleus) - MIDDLE
    x, y = COLS - np.float32(center[0]), ROWS - np.float32(center[1])
    share = (shift / (cv2.magnitude(x, y) + 1)).astype(np.float32)
    _remap(scene, COLS + MIDDLE - share * x, ROWS + MIDDLE - share * y)


def warp(scene: Scene, amount_px: float, rng: Generator) -> None:
    """Bend the whole scene smoothly, which dents and folds the nucleus."""
    grain_px = rng.uniform(14, 30)
    _remap(scene, *(at + MIDDLE + amount_px * texture(rng, grain_px) for at in (COLS, ROWS)))


def fold_nucleus(scene: Scene, rng: Generator) -> None:
    """Press a cleft into the nucleus from one side, as many myeloblasts have."""
    cytoplasm = np.maximum(scene.cell - scene.nucleus, 0)
    color = cytoplasm.ravel() @ scene.density.reshape(-1, 3) / max(cytoplasm.sum(), 1)
    center = centroid(scene.nucleus) - MIDDLE
    direction = np.complex64(np.exp(2j * np.pi * rng.random()))
    turned = (COLS - np.float32(center[0]) + 1j * (ROWS - np.float32(center[1]))) * direction
    depth = turned.real - np.sqrt(scene.nucleus.sum() / np.pi) * rng.uniform(-0.3, 0.6)
    across = np.abs(turned.imag + 2 * texture(rng, 20))
    cleft = (np.sqrt(np.maximum(depth, 0)) * rng.uniform(0.2, 1.6) - across).clip(0, 1)
    cleft = blur(cleft.astype(np.float32), 0.9) * scene.nucleus * np.float32(rng.uniform(0.4, 1))
    scene.cover(np.full_like(scene.density, color), cleft)
    scene.nucleus = scene.nucleus * (1 - cleft)


def add_toxic_granules(scene: Scene, rng: Generator) -> None:
    """Sprinkle the cytoplasm with small granules of the nucleus's colour, as infections do."""
    color = scene.nucleus.ravel() @ scene.density.reshape(-1, 3) / max(scene.nucleus.sum(), 1)
    granules = np.maximum(texture(rng, rng.uniform(1.2, 2.4)) + rng.uniform(-0.5, 0.8), 0)
    scene.add(color * rng.uniform(0.05, 0.3), granules * np.maximum(scene.cell - scene.nucleus, 0))


def coarsen_granules(scene: Scene, rng: Generator) -> None:
    """Cover a basophil with the large, nearly black granules that some stains give it."""
    granules = np.maximum(texture(rng, rng.uniform(2, 4.5)) + rng.uniform(-0.3, 0.7), 0)
    color = np.array([rng.uniform(0.6, 1.1), 1, rng.uniform(0.4, 0.9)]) * rng.uniform(0.2, 0.9)
    scene.add(color, granules * scene.cell)


def mature_erythroblast(scene: Scene, red_cell: Gray, rng: Generator) -> None:
    """Give a nucleated red cell a blacker nucleus, and cytoplasm nearer to `red_cell`'s density."""
    cytoplasm = np.maximum(scene.cell - blur(scene.nucleus, 0.8), 0)
    scene.cover(np.full_like(scene.density, red_cell), cytoplasm * np.float32(rng.uniform(0, 0.9)))
    black = np.array([rng.uniform(0.7, 1), 1, rng.uniform(0.3, 0.9)])
    scene.add(black * rng.uniform(0, 1.2), blur(scene.nucleus, 0.7))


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
    dx, dy = centroid(scene.cell) - centroid(neighbor.cell) + (step.real, step.imag)
    shift = np.array([[1, 0, round(dx)], [0, 1, round(dy)]], np.float32)
    density, cell = (
        cv2.warpAffine(x, shift, (CROP_PX,) * 2) for x in (neighbor.density, neighbor.cell)
    )
    scene.cover(density, cell * (1 - scene.cell))


def clump_platelets(scene: Scene, platelets: list[Scene], rng: Generator) -> None:
    """Replace the middle object by a heap of platelets, each shrunk to an ordinary one's size."""
    scene.cover(np.zeros_like(scene.density), cv2.dilate(scene.cell, np.ones((5, 5), np.uint8)))
    scene.nucleus, scene.cell = np.zeros_like(scene.cell), np.zeros_like(scene.cell)
    count, size = int(rng.integers(3, 26)), rng.uniform(0.3, 0.65)
    places = rng.normal(0, 1, (count, 2)).clip(-1.6, 1.6) * rng.uniform(0.7, 1.3, 2)
    for place in MIDDLE + places * np.sqrt(count) * size * rng.uniform(5, 7.5):
        platelet = platelets[rng.integers(len(platelets))]
        move = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), size * rng.uniform(0.7, 1.3))
        move[:, 2] = place - move[:, :2] @ centroid(platelet.cell)
        density, cell = (
            cv2.warpAffine(x, move, (CROP_PX,) * 2) for x in (platelet.density, platelet.cell)
        )
        scene.cover(np.maximum(scene.density, density), cell)
        scene.cell = np.maximum(scene.cell, cell)


def cut_off(scene: Scene, rng: Generator) -> None:
    """The frame's edge runs through the crop."""
    beyond = rng.choice([-1, 1]) * (ROWS, COLS)[rng.integers(2)] > rng.uniform(6, 45)
    scene.density[beyond] = scene.nucleus[beyond] = scene.cell[beyond] = 0


def darken_red_cells(scene: Scene, rng: Generator, *, only_middle: bool) -> None:
    """Some stains make red cells as dark and as purple as nuclei."""
    green = np.maximum(scene.density[..., 1], 0)
    stained = green[::4, ::4][green[::4, ::4] > 0.08]
    amount = green * np.float32(rng.uniform(0.5, 2.2) / (stained.mean() if stained.size else 1))
    if rng.random() < 0.5:  # A saturated stain hides the central pallor.
        amount = np.maximum(amount, blur(scene.cell, 1.0) * np.quantile(amount[::4, ::4], 0.9))
    amount = (amount * (1 + rng.uniform(0, 0.06) * texture(rng, rng.uniform(4, 10)))).astype("f4")
    dark = cv2.merge([amount * float(channel) for channel in nuclear_color(rng)])
    scene.cover(dark, scene.cell if only_middle else np.ones_like(green))


def make_polychromatic(scene: Scene, rng: Generator) -> None:
    """Turn the middle red cell into a young one: grey-blue, even, and perhaps stippled."""
    color = np.array([rng.uniform(0.75, 1.15), 1, rng.uniform(0.2, 0.65)]) * rng.uniform(0.25, 1)
    grain = 1 + rng.uniform(0, 0.08) * texture(rng, rng.uniform(2, 20))
    if rng.random() < 0.25:
        grain += rng.uniform(0.2, 0.8) * np.maximum(texture(rng, 1.8) - 0.8, 0)
    young = (grain[..., None] * color).astype(np.float32)
    scene.cover(young, blur(scene.cell, rng.uniform(0.6, 1.5)) * np.float32(rng.uniform(0.7, 1)))


def crenate(scene: Scene, rng: Generator) -> None:
    """Give the middle red cell the spikes of an echinocyte."""
    angle = np.arctan2(ROWS, COLS)
    spikes = np.sin(rng.integers(9, 20) * angle + 1.5 * texture(rng, 12))
    near = blur(cv2.dilate(scene.cell, np.ones((7, 7), np.uint8)), 1.5)
    shrink = (1 + near * rng.uniform(0.03, 0.12) * (0.6 - spikes)).astype(np.float32)
    _remap(scene, COLS * shrink + MIDDLE, ROWS * shrink + MIDDLE)


def add_parasites(scene: Scene, rng: Generator) -> None:
    """Rings, dots, stippling, or a grown parasite with its pigment, in the middle red cell."""
    if rng.random() < 0.5:
        radius = np.hypot(ROWS - rng.normal(0, 3), COLS - rng.normal(0, 3)) / rng.uniform(7, 16)
        body = (3 * (1 - radius + 0.4 * texture(rng, rng.uniform(5, 10)))).clip(0, 1) * scene.cell
        blue = np.array([rng.uniform(0.8, 1.1), 1, rng.uniform(0.1, 0.5)])
        scene.add(blue * rng.uniform(0.3, 1), body * (1 + 0.3 * texture(rng, 3)))
        scene.add(rng.uniform(0.5, 1.3, 3), body * np.maximum(texture(rng, 2.5) - 0.7, 0))
    marks = np.zeros_like(scene.cell)
    for _ in range(rng.integers(1, 5)):
        center = (MIDDLE + rng.normal(0, 6, 2)).astype(int).tolist()
        cv2.circle(marks, center, int(rng.integers(1, 6)), 1, int(rng.choice([1, 2, -1])))
    if rng.random() < 0.4:
        marks += 0.6 * (texture(rng, 2.5) > 0.8)
    scene.add(nuclear_color(rng) * rng.uniform(0.5, 2), blur(marks, 0.8) * scene.cell)


def add_dirt(scene: Scene, rng: Generator) -> None:
    """A stain deposit, a speck of dirt or an eyepiece pointer becomes the middle object."""
    turned = (COLS + 1j * ROWS) * np.complex64(np.exp(2j * np.pi * rng.random()))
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


def centroid(mask: Gray) -> Gray:
    """The (x, y) of a mask's middle."""
    moments = cv2.moments(mask)
    return np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)


def _remap(scene: Scene, cols: Gray, rows: Gray) -> None:
    scene.density, scene.nucleus, scene.cell = (
        cv2.remap(image, cols, rows, cv2.INTER_LINEAR)
        for image in (scene.density, scene.nucleus, scene.cell)
    )
