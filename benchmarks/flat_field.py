"""Dice on real images behind 40% vignetting, a colour cast and dust, with and without set-up.

NAPARI_WBC_DATA=... python benchmarks/flat_field.py
"""

import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from napari_wbc import read_image, segment
from napari_wbc.evaluation import evaluate, read_labeled
from napari_wbc.microscope.flat_field import MOVING_VIEWS, EmptyField, MovingSlide, corrected
from napari_wbc.types import RGB

SETS = ("bccd", "cellavision", "jtsc", "krd")
VIGNETTING, CAST, NOISE_LEVELS = 0.4, (0.95, 0.8, 0.6), 1.5
SPECKS = 14
GLASS_LEVEL = 230


@cache
def flaws(rows: int, cols: int) -> np.ndarray:
    """The share of the light that arrives. Specks take up to 60%, and one lies near the middle."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-1 : 1 : rows * 1j, -1 : 1 : cols * 1j]
    light = 1 - VIGNETTING * (y**2 + x**2) / 2
    for row, col in [(0.1, -0.15), *rng.uniform(-1, 1, (SPECKS - 1, 2))]:
        reach = np.hypot(y - row, x - col) / rng.uniform(0.04, 0.12)
        light *= 1 - rng.uniform(0.25, 0.6) * np.exp(-(reach**4))
    return light[..., None] * CAST


def spoiled(rgb: RGB, seed: int = 0) -> RGB:
    noise = np.random.default_rng(seed).normal(0, NOISE_LEVELS, rgb.shape)
    return (rgb * flaws(*rgb.shape[:2]) + noise).round().clip(0, 255).astype(np.uint8)


@cache
def from_empty_field(rows: int, cols: int) -> np.ndarray:
    glass = EmptyField()
    for seed in range(glass.views):
        glass.add(spoiled(np.full((rows, cols, 3), GLASS_LEVEL, np.uint8), seed + 1))
    return glass.flat_field()


@cache
def from_moving_slide(rows: int, cols: int, data: Path) -> np.ndarray:
    """The slide is other images of `bccd`, a thick film, brought under one lamp."""
    glass = MovingSlide()
    for seed, image in enumerate(read_labeled(data / "bccd", "train")[:MOVING_VIEWS]):
        view = cv2.resize(read_image(image.path), (cols, rows), interpolation=cv2.INTER_AREA)
        view = view[:: (-1) ** seed, :: (-1) ** (seed // 2)]
        bare = view[view[..., 1] >= np.percentile(view[..., 1], 85)].mean(axis=0)
        glass.add(spoiled(view * (GLASS_LEVEL / bare), seed + 1))
    return glass.flat_field()


def treatments(data: Path) -> dict:
    return {
        "clean": lambda rgb: rgb,
        "spoiled": spoiled,
        "empty field": lambda rgb: corrected(spoiled(rgb), from_empty_field(*rgb.shape[:2])),
        "moving slide": lambda rgb: corrected(
            spoiled(rgb), from_moving_slide(*rgb.shape[:2], data)
        ),
    }


def main() -> None:
    data = Path(os.environ["NAPARI_WBC_DATA"])
    print("Mean Dice of nucleus / cytoplasm / whole cell")
    for name in SETS:
        images = read_labeled(data / name)
        for treatment, change in treatments(data).items():
            scores = evaluate(images, lambda rgb, change=change: segment(change(rgb)))
            dice = (scores.dice(part).value for part in ("nucleus", "cytoplasm", "cell"))
            print(f"{name} ({len(images)}), {treatment}: {' / '.join(f'{d:.3f}' for d in dice)}")


if __name__ == "__main__":
    main()
