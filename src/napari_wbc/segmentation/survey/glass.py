"""The colour of bare glass across a field, and colours relative to it.

Only colour relative to the glass means anything: dividing by it removes the lamp, the white
balance and vignetting in one step.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.windows import Window
from napari_wbc.types import RGB

GLASS_LEVEL = 232
"""What glass becomes in a flattened image; colours brighter than glass need room above it."""

# Keeps the density of a black pixel finite, and sensor noise in the darkest nuclei small.
_BLACK_OFFSET = 12
_DENSITY = np.log((GLASS_LEVEL + _BLACK_OFFSET) / (np.arange(256) + _BLACK_OFFSET)).astype("f4")

_TILES, _TILE_PX = 8, 12
# Even a crowded tile shows glass in its brightest tenth.
_GLASS_RANK = int(0.9 * _TILE_PX**2)
# A tile this much darker (in optical density) than the lighting predicts is covered by cells.
_COVERED = 0.03
# Pixels this near the brightest glass are glass too; their median is its true level.
_GLASS_SPREAD = 0.12
_MAP_PX = _TILES * _TILE_PX // 3


@dataclass(frozen=True, eq=False)
class Glass:
    """What the frame would look like with no cell on the slide."""

    colors: RGB
    """A small image that spans the frame."""
    frame_shape: tuple[int, int]

    def flatten(self, rgb: RGB, window: Window, *, average: bool = False) -> RGB:
        """Sample a window of the frame, with its glass made an even, neutral `GLASS_LEVEL`."""
        glass = window.sample_overview(self.colors, self.frame_shape)
        part = window.sample(rgb, average=average)
        return np.asarray(cv2.divide(part, glass, scale=GLASS_LEVEL), np.uint8)


def find_glass(rgb: RGB) -> Glass:
    """Fit a smooth surface to the brightest colours of the field."""
    side = _TILES * _TILE_PX
    small = np.maximum(cv2.resize(rgb, (side, side), interpolation=cv2.INTER_LINEAR), 1)
    tiles = small.reshape(_TILES, _TILE_PX, _TILES, _TILE_PX, 3).swapaxes(1, 2)
    tiles = tiles.reshape(_TILES**2, -1, 3)
    # Every stain absorbs green, so green tells glass from cells best.
    brightest = np.argsort(tiles[..., 1], axis=1, kind="stable")[
        :, _GLASS_RANK - 6 : _GLASS_RANK + 6
    ]
    levels = np.log(tiles[np.arange(len(tiles))[:, None], brightest].mean(axis=1))

    terms, bare = _quadratic_terms(_TILES), np.ones(len(tiles), bool)
    # A slight pull towards even lighting keeps the fit calm where few tiles are bare.
    stiffness = np.diag([0.0, 0.1, 0.1, 0.1, 0.1, 0.1])
    for step in range(5):
        used = terms[bare] if step > 1 else terms[bare] * [1, 1, 1, 0, 0, 0]
        surface = np.linalg.solve(used.T @ used + stiffness, used.T @ levels[bare])
        shortfall = terms @ surface[:, 1] - levels[:, 1]
        bare = shortfall <= max(_COVERED, np.sort(shortfall)[len(shortfall) // 4])

    relative = np.log(small[1::3, 1::3].reshape(-1, 3), dtype=np.float32)
    relative -= _quadratic_terms(_MAP_PX) @ surface
    near = relative[:, 1] >= min(-_GLASS_SPREAD, relative[:, 1].max())
    near &= relative[:, 1] >= np.median(relative[near, 1]) - _COVERED
    surface[0] += relative[near].mean(axis=0)
    colors = np.exp(_quadratic_terms(_MAP_PX) @ surface).round().clip(1, 255).astype(np.uint8)
    return Glass(colors.reshape(_MAP_PX, _MAP_PX, 3), (rgb.shape[0], rgb.shape[1]))


def optical_density(flat: RGB) -> NDArray[np.float32]:
    """The density of each channel of a flattened image: 0 on glass, and stains add up."""
    return np.asarray(cv2.LUT(flat, _DENSITY), np.float32)


def from_optical_density(density: NDArray[np.floating]) -> RGB:
    """The inverse of `optical_density`."""
    level = (GLASS_LEVEL + _BLACK_OFFSET) * np.exp(-density) - _BLACK_OFFSET
    return np.asarray(level.round().clip(0, 255), np.uint8)


@cache
def _quadratic_terms(side: int) -> NDArray[np.float64]:
    y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) / side * 2 - 1
    return np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y])
