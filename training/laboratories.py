"""The same scene in another laboratory: its stain, its optics and its camera."""

import cv2
import numpy as np
from numpy.random import Generator
from scenes import Scene, texture

from napari_wbc.segmentation.network.crops import CROP_PX
from napari_wbc.segmentation.shapes import Gray, blur
from napari_wbc.segmentation.survey.glass import GLASS_LEVEL
from napari_wbc.types import RGB


def restain(scene: Scene, own: Gray, other: Gray, strength: float, rng: Generator) -> None:
    """`own` and `other` hold the nucleus's and the red cells' density, here and somewhere else."""
    mix = np.eye(3)
    if rng.random() < 0.6 * strength:
        # The smallest change that takes the one pair of colours to the other.
        sizes = np.linalg.norm(own, axis=1, keepdims=True) + 0.1
        source, target = own / sizes, other / sizes
        target[1] *= np.sqrt(np.linalg.norm(target[0]) / (np.linalg.norm(target[1]) + 0.01))
        mix += (target - source).T @ np.linalg.solve(source @ source.T + 0.03 * np.eye(2), source)
    mix = (np.eye(3) + rng.normal(0, 0.07 * strength, (3, 3))) @ mix
    mix *= np.exp(rng.normal(0, 0.14 * strength, (3, 1)) + rng.normal(0, 0.25 * strength))
    saturation = np.exp(rng.normal(0, 0.22 * strength))
    scene.density = cv2.transform(
        scene.density, (saturation * np.eye(3) + (1 - saturation) / 3) @ mix
    )


def detail(scene: Scene) -> Gray:
    """The strength of the finest and of the next finest texture in the nucleus."""
    core = cv2.erode(scene.nucleus, np.ones((7, 7), np.uint8)) > 0.5
    if not core.any():
        return np.full(2, np.nan, np.float32)
    mean = scene.density[core].mean()
    return np.array([band.mean(axis=2)[core].std() / mean for band in _bands(scene.density)])


def resharpen(scene: Scene, gains: Gray, rng: Generator) -> None:
    """Multiply the two textures of `detail`, as other optics or a camera's sharpening would."""
    # Cameras limit their sharpening at strong edges, so the halo there stays narrow.
    limit = np.float32(rng.uniform(0.1, 0.35))
    for band, gain in zip(_bands(scene.density), gains - np.float32(1), strict=True):
        scene.density += gain * band if gain < 0 else limit * np.tanh(band * (gain / limit))


def _bands(density: Gray) -> tuple[Gray, Gray]:
    smooth = blur(density, 1.0)
    return density - smooth, smooth - blur(smooth, 2.0)


def restain_parts(scene: Scene, strength: float, rng: Generator) -> None:
    """Cytoplasm and red cells take up a stain more or less than the nucleus does."""
    nucleus, cell = blur(scene.nucleus, 1.0), blur(scene.cell, 0.8)
    parts = cv2.merge([nucleus, np.maximum(cell - nucleus, 0), 1 - cell])
    gains = np.exp(rng.normal(0, [0.1, 0.38, 0.4]) * strength)
    # A change of hue, as red and blue density gained for each unit of green.
    tints = rng.normal(0, strength, (3, 3)) * np.outer([0.1, 0.2, 0.15], [1, 0, 0.9])
    tint = cv2.transform(parts, tints.T) * scene.density[..., 1:2]
    scene.density = (scene.density + tint) * cv2.transform(parts, np.tile(gains, (3, 1)))


def photograph(scene: Scene, strength: float, rng: Generator) -> RGB:
    """The flattened crop that some camera would give."""
    density = scene.density
    if rng.random() < 0.2 * strength:
        density = density + (texture(rng, rng.uniform(5, 30)) * rng.uniform(0, 0.05))[..., None]
    if rng.random() < 0.12 * strength:  # The glass's colour was misjudged.
        density = density + (rng.random(3) * rng.uniform(0.1, 0.5)).astype(np.float32)
    light = cv2.exp(-density)
    if rng.random() < 0.5 * strength:
        light = blur(light, 0.4 + 1.6 * rng.random() ** 1.5)
    if rng.random() < 0.3 * strength:
        amount = rng.uniform(0.3, 1.3)
        light = cv2.addWeighted(light, 1 + amount, blur(light, rng.uniform(1, 2.5)), -amount, 0)
    # Flare lifts the black level, a contrast setting sinks it, and a bright lamp clips the glass.
    black = rng.normal(0.04, 0.07 * strength) + rng.normal(0, 0.03 * strength, 3)
    gain = np.exp(rng.normal(0, 0.015, 3))
    clipped = rng.random() < 0.3 * strength
    if clipped:
        gain *= 1 + rng.uniform(0, 0.3) * rng.uniform(0.3, 1, 3)
    line = np.column_stack([np.diag(gain / (1 - black)), -gain * black / (1 - black)])
    light = cv2.transform(light, line * GLASS_LEVEL)
    if rng.random() < 0.4:
        noise = rng.integers(-8, 9, (CROP_PX, CROP_PX, 3), np.int8)
        light += noise * np.float32(rng.uniform(0, 0.7) * strength)
    rgb = light.clip(0, GLASS_LEVEL if clipped else 255).round().astype(np.uint8)
    if rng.random() < 0.2 * strength:
        encoded = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95))])[
            1
        ]
        rgb = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return rgb
