"""Synthetic smudge cells, made in several ways. No training set has labelled real ones.

A smudge cell has burst while the film was spread. Its cytoplasm is gone or scattered, and its
nucleus is flattened, and so larger, paler and pinker than it was.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from scenes import COLS, MIDDLE, ROWS, Scene, centroid, texture

from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX
from napari_wbc.segmentation.shapes import Gray, blur


def flattened(scene: Scene, rng: Generator) -> None:
    """The cell's own nucleus, enlarged and bare, with a sharp edge. The commonest kind."""
    density, shape = _swollen_nucleus(scene, rng)
    if rng.random() < 0.25:
        density = density * (1 + rng.uniform(0.05, 0.2) * _streaks(rng, _direction(rng)))[..., None]
    _replace_cell(scene, density, shape, rng)


def dragged(scene: Scene, rng: Generator) -> None:
    """The nucleus, with a frayed tail or a net of threads pulled out of it: a basket cell."""
    density, shape = _swollen_nucleus(scene, rng)
    direction, length_px = _direction(rng), rng.uniform(5, 26)
    threads = _streaks(rng, direction)
    tail = shape
    for step in direction * np.linspace(0.25, 1, 4) * length_px:
        shift = np.array([[1, 0, step.real], [0, 1, step.imag]], np.float32)
        fading = 1 - 0.6 * abs(step) / length_px
        tail = np.maximum(tail, np.float32(fading) * cv2.warpAffine(shape, shift, shape.shape))
    holes = rng.uniform(0, 0.3) * np.maximum(texture(rng, rng.uniform(3, 7)), 0)
    net = (2.2 * (tail + 0.2 * threads * (tail > 0.1) - holes) - 0.6).clip(0, 1)
    density = density * (1 + rng.uniform(0.1, 0.3) * threads)[..., None]
    _replace_cell(scene, density, net * (0.55 + 0.45 * tail), rng)


def ruptured(scene: Scene, rng: Generator) -> None:
    """A swollen nucleus among scraps of its cytoplasm and its scattered granules."""
    cytoplasm = _mean_color(scene.density, np.maximum(scene.cell - scene.nucleus, 0))
    density, shape = _swollen_nucleus(scene, rng)
    around = blur(shape, rng.uniform(3, 8)) * (1.6 + 1.2 * texture(rng, rng.uniform(12, 30)))
    around = around.clip(0, 1) * (1 - shape)
    granules = np.maximum(texture(rng, rng.uniform(1.5, 4)) - rng.uniform(0.2, 1.2), 0)
    _replace_cell(scene, density, shape, rng)
    scene.add(cytoplasm, around * (rng.uniform(0, 0.5) + rng.uniform(0, 1.5) * granules))


def drawn(scene: Scene, rng: Generator) -> None:
    """A ragged blot that takes only its colour from the nucleus. For testing, never training."""
    color = _mean_color(scene.density, scene.nucleus) * rng.uniform(0.35, 0.8)
    direction = _direction(rng)
    streaks, turned = _streaks(rng, direction), (COLS + 1j * ROWS) / direction
    radius = np.hypot(turned.real / rng.uniform(1, 1.7), turned.imag)
    radius /= CROP_RBC_PX * rng.uniform(0.55, 0.85)
    ragged = 1 - radius + 0.16 * texture(rng, rng.uniform(8, 20)) + 0.08 * streaks
    shape = (ragged * rng.uniform(4, 10) + 0.5).clip(0, 1).astype(np.float32)
    holes = 1 + rng.uniform(0.05, 0.2) * streaks + rng.uniform(0.05, 0.2) * texture(rng, 5)
    _replace_cell(scene, np.maximum(holes, 0)[..., None] * color, shape, rng)


Smudger = Callable[[Scene, Generator], None]
FOR_TRAINING: tuple[Smudger, ...] = (flattened, flattened, flattened, dragged, ruptured)
"""Each way as often as it is drawn."""


def _swollen_nucleus(scene: Scene, rng: Generator) -> tuple[Gray, Gray]:
    """The density and the shape of the nucleus, stretched, warped and paler."""
    core = cv2.erode(scene.nucleus, np.ones((3, 3), np.uint8))
    color = _mean_color(scene.density, core)
    # Flattening evens out the chromatin. Outside the nucleus this leaves its mean colour.
    density = color + (scene.density - color) * (core * rng.uniform(0.2, 1))[..., None]
    diameter = 2 * np.sqrt(scene.nucleus.sum() / np.pi) / CROP_RBC_PX
    zoom = np.clip(rng.uniform(1.25, 2.3) / max(diameter, 0.5), 0.95, 1.8)
    stretch, direction = np.exp(rng.uniform(0, 0.3)), _direction(rng)
    turned = (COLS + 1j * ROWS) / direction
    source = (turned.real / stretch + 1j * turned.imag * stretch) * direction / zoom
    coarse, fine = rng.uniform(0.3, 3), 1.2 * rng.random() ** 2
    maps = [
        (part + at + coarse * texture(rng, 22) + fine * texture(rng, 7)).astype(np.float32)
        for part, at in zip((source.real, source.imag), centroid(scene.nucleus), strict=True)
    ]
    density = cv2.remap(density, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shape = cv2.remap(blur(scene.nucleus, rng.uniform(0.8, 2.5)), *maps, cv2.INTER_LINEAR)
    shape = ((shape - 0.45) * rng.uniform(2, 7) + 0.5).clip(0, 1)
    pinker = np.array([rng.uniform(0.6, 1), 1, rng.uniform(0.85, 1.3)]) * rng.uniform(0.4, 0.95)
    grain = 1 + rng.uniform(0.02, 0.13) * texture(rng, rng.uniform(1.3, 3.5))
    grain += rng.uniform(0, 0.1) * texture(rng, rng.uniform(8, 25))
    if rng.random() < 0.35:
        grain -= rng.uniform(0.3, 1) * np.maximum(texture(rng, rng.uniform(2.5, 6)) - 1.1, 0)
    density = density * pinker.astype(np.float32) * np.maximum(grain, 0)[..., None]
    if rng.random() < 0.3:  # Nucleoli stay whole and blue.
        spots = np.zeros_like(shape)
        for _ in range(rng.integers(1, 4)):
            center = (MIDDLE + rng.normal(0, 8, 2)).astype(int).tolist()
            cv2.circle(spots, center, int(rng.integers(2, 5)), 1, -1)
        bluer = color[1] * np.array([rng.uniform(0.05, 0.3), rng.uniform(-0.2, 0.1), 0], np.float32)
        density += blur(spots, 1.0)[..., None] * bluer
    return density, shape


def _replace_cell(scene: Scene, density: Gray, shape: Gray, rng: Generator) -> None:
    """Put the smudge where the cell was. Red cells mostly dent it, and else lie under it."""
    gone = blur(cv2.dilate(scene.cell, np.ones((5, 5), np.uint8)), 0.8)
    left = np.float32(rng.choice([0, rng.uniform(0, 0.15)], p=(0.7, 0.3)))
    scene.cover(blur(scene.density, 2.5) * left, gone)
    if rng.random() < 0.65:
        shape = shape * (1 - (blur(scene.density[..., 1], 1.0) * 10 - 1).clip(0, 1) * (1 - gone))
    scene.density += (density * shape[..., None]).astype(np.float32)
    scene.nucleus = scene.cell = (2 * shape).clip(0, 1).astype(np.float32)


def _mean_color(density: Gray, weights: Gray) -> Gray:
    return np.asarray(weights.ravel() @ density.reshape(-1, 3) / max(weights.sum(), 1), np.float32)


def _direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def _streaks(rng: Generator, direction: complex) -> Gray:
    """Noise that is drawn out in one direction, with a deviation of about 1."""
    streaks = cv2.blur(texture(rng, 2.5), (int(rng.integers(5, 18)), 1))
    turn = cv2.getRotationMatrix2D((MIDDLE, MIDDLE), -np.degrees(np.angle(direction)), 1)
    streaks = cv2.warpAffine(streaks, turn, (CROP_PX,) * 2, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(streaks / streaks.std(), np.float32)
