"""Camera-sized frames tiled from real images: about 300 red cells of 73 px, and two white cells."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_wbc import read_image
from napari_wbc.evaluation import NORMAL_TYPES, read_labeled
from napari_wbc.types import RGB

SHAPE = (1542, 2080)
RBC_DIAMETER_PX = 73
_TILE_PX = 360


@dataclass(frozen=True)
class TiledFrame:
    rgb: RGB
    white_cells: list[tuple[int, int]]
    """A (row, col) in each of the two white cells that were put there."""


def tiled_frames(data: Path, count: int, seed: int = 0) -> list[TiledFrame]:
    """Each frame is 28 of `pbc`'s platelet fields and two of its white cells, none trained on."""
    rng = np.random.default_rng(seed)
    images = read_labeled(data / "pbc", "val")
    plain = _under_one_lamp([image.path for image in images if image.cell_type == "platelet"])
    white = _under_one_lamp([image.path for image in images if image.cell_type in NORMAL_TYPES])
    frames = []
    for _ in range(count):
        tiles = np.array([plain[i] for i in rng.choice(len(plain), 30, replace=False)])
        tiles = tiles.reshape(5, 6, _TILE_PX, _TILE_PX, 3)
        # The last row and column of tiles are cut by the frame.
        places = [divmod(int(place), 5) for place in rng.choice(20, 2, replace=False)]
        for place, i in zip(places, rng.choice(len(white), 2, replace=False), strict=True):
            tiles[place] = white[i]
        rgb = tiles.swapaxes(1, 2).reshape(5 * _TILE_PX, 6 * _TILE_PX, 3)
        middles = [tuple(_TILE_PX * i + _TILE_PX // 2 for i in place) for place in places]
        frames.append(TiledFrame(rgb[: SHAPE[0], : SHAPE[1]].copy(), middles))
    return frames


def _under_one_lamp(paths: list[Path]) -> list[RGB]:
    """The images with the usual glass: one frame has only one lamp."""
    tiles = [read_image(path)[:_TILE_PX, :_TILE_PX] for path in paths]
    tiles = [tile for tile in tiles if tile.shape[:2] == (_TILE_PX, _TILE_PX)]
    glass = np.array([np.percentile(tile[::8, ::8], 90, axis=(0, 1)) for tile in tiles])
    usual = np.abs(glass - np.median(glass, axis=0)).max(axis=1) < 8
    return [tile for tile, keep in zip(tiles, usual, strict=True) if keep]
