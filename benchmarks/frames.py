"""Camera-sized frames tiled from real images: hundreds of 70 px red cells, and two white cells."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from napari_wbc import read_image
from napari_wbc.evaluation import NORMAL_TYPES, read_labeled
from napari_wbc.types import RGB

SHAPE = (1542, 2080)
RBC_DIAMETER_PX = 70
_CHULA_RBC_PX, _TILE_PX = 38, 240


@dataclass(frozen=True)
class TiledFrame:
    rgb: RGB
    white_cells: list[tuple[int, int]]
    """A (row, col) in each of the two white cells that were put there."""


def tiled_frames(data: Path, count: int, seed: int = 0) -> list[TiledFrame]:
    """Each frame is another of `chula`'s fields, mirrored to size, with two of `pbc`'s cells.

    The fields bring their own stain, cast, platelets and dirt. None was trained on.
    """
    rng = np.random.default_rng(seed)
    fields = [i.path for i in read_labeled(data / "chula", "val") if i.cell_type == "none"]
    cells = [i.path for i in read_labeled(data / "pbc", "val") if i.cell_type in NORMAL_TYPES]
    frames = []
    for index in np.resize(rng.permutation(len(fields)), count):
        zoom = RBC_DIAMETER_PX / _CHULA_RBC_PX
        field = cv2.resize(read_image(fields[index]), None, fx=zoom, fy=zoom)
        margins = [
            (0, max(0, want - have)) for want, have in zip((*SHAPE, 3), field.shape, strict=True)
        ]
        rgb = np.pad(field, margins, "symmetric")[: SHAPE[0], : SHAPE[1]].copy()
        middles = [
            (int(rng.integers(200, 1340)), int(rng.integers(200, 900)) + left) for left in (0, 980)
        ]
        for middle, cell in zip(middles, rng.choice(len(cells), 2, replace=False), strict=True):
            _inlay(rgb, middle, read_image(cells[cell]))
        frames.append(TiledFrame(rgb, middles))
    return frames


def _inlay(rgb: RGB, middle: tuple[int, int], crop: RGB) -> None:
    """Put the middle of a crop into the frame, under the frame's own lamp."""
    half = _TILE_PX // 2
    place, tile = (
        image[row - half : row + half, col - half : col + half]
        for image, (row, col) in ((rgb, middle), (crop, np.array(crop.shape[:2]) // 2))
    )
    lamp = np.percentile(place, 85, axis=(0, 1)) / np.percentile(crop, 85, axis=(0, 1))
    place[:] = (tile * lamp).clip(0, 255)
