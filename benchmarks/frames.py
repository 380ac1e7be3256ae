"""Camera-sized frames tiled from real images: hundreds of 70 px red cells, and two white cells."""

from collections.abc import Container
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
    """A (row, col) in each of the cells that were put there."""


def tiled_frames(
    data: Path,
    count: int,
    seed: int = 0,
    *,
    shape: tuple[int, int] = SHAPE,
    rbc_px: int = RBC_DIAMETER_PX,
    grid: tuple[int, int] = (1, 2),
    kinds: Container[str] = NORMAL_TYPES,
) -> list[TiledFrame]:
    """Each frame is another of `chula`'s fields, mirrored to size, with a `grid` of `pbc`'s cells.

    The fields bring their own stain, cast, platelets and dirt. None was trained on.
    """
    rng = np.random.default_rng(seed)
    fields = [i.path for i in read_labeled(data / "chula", "val") if i.cell_type == "none"]
    cells = [i.path for i in read_labeled(data / "pbc", "val") if i.cell_type in kinds]
    frames = []
    for index in np.resize(rng.permutation(len(fields)), count):
        zoom = rbc_px / _CHULA_RBC_PX
        field = cv2.resize(read_image(fields[index]), None, fx=zoom, fy=zoom)
        margins = [
            (0, max(0, want - have)) for want, have in zip((*shape, 3), field.shape, strict=True)
        ]
        rgb = np.pad(field, margins, "symmetric")[: shape[0], : shape[1]].copy()
        zoom, room = rbc_px / RBC_DIAMETER_PX, np.floor_divide(shape, grid)
        half = round(_TILE_PX * zoom / 2)
        places = (room * place + rng.integers(half, room - half) for place in np.ndindex(grid))
        middles = [(int(row), int(col)) for row, col in places]
        chosen = rng.choice(len(cells), len(middles), replace=False)
        for middle, cell in zip(middles, chosen, strict=True):
            _inlay(rgb, middle, half, cv2.resize(read_image(cells[cell]), None, fx=zoom, fy=zoom))
        frames.append(TiledFrame(rgb, middles))
    return frames


def _inlay(rgb: RGB, middle: tuple[int, int], half: int, crop: RGB) -> None:
    """Put the middle of a crop into the frame, under the frame's own lamp."""
    place, tile = (
        image[row - half : row + half, col - half : col + half]
        for image, (row, col) in ((rgb, middle), (crop, np.array(crop.shape[:2]) // 2))
    )
    lamp = np.percentile(place, 85, axis=(0, 1)) / np.percentile(crop, 85, axis=(0, 1))
    place[:] = (tile * lamp).clip(0, 255)
