"""The colour of bare glass across a field, and colours relative to it.

Only colour relative to the glass means anything: dividing by it removes the lamp, the white
balance and vignetting in one step.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.shapes import Gray, Mask, as_mask, morph
from napari_wbc.segmentation.stains import median
from napari_wbc.segmentation.survey import rim
from napari_wbc.segmentation.survey.margins import plain_areas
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
# Fine enough to follow a soft rim.
_RIM_MAP_PX = 320
# Pure white in a few tiles is a scale bar or its box; in more, it is glass under a bright lamp.
_PAINTED_LEVEL, _MOST_PAINTED = 250, 0.2


@dataclass(frozen=True, eq=False)
class Glass:
    """What the frame would look like with no cell on the slide."""

    colors: RGB
    """A small image that spans the frame."""
    frame_shape: tuple[int, int]
    hidden: Mask | None = None
    """Of the same size as `colors`: 255 where a rim or a plain margin hides the slide."""
    gain: float = 1.0
    """The factor by which `flatten` stretches the contrast of a very pale stain."""

    def flatten(self, rgb: RGB, window: Window, *, average: bool = False) -> RGB:
        """Sample a window of the frame, with its glass made an even, neutral `GLASS_LEVEL`."""
        glass = window.sample_overview(self.colors, self.frame_shape)
        part = window.sample(rgb, average=average)
        flat = np.asarray(cv2.divide(part, glass, scale=GLASS_LEVEL), np.uint8)
        if self.gain != 1:
            levels = GLASS_LEVEL + self.gain * (np.arange(256) - GLASS_LEVEL)
            flat = np.asarray(cv2.LUT(flat, levels.clip(0, 255).astype(np.uint8)), np.uint8)
        if self.hidden is not None:
            flat[window.sample_overview(self.hidden, self.frame_shape) > 127] = GLASS_LEVEL
        return flat

    def hides_beside(self, points: NDArray[np.float32]) -> bool:
        """Whether any of these (row, col) of the frame borders on what the rim hides."""
        if self.hidden is None:
            return False
        overview = Window(0, 0, *self.frame_shape, (len(self.hidden), self.hidden.shape[1]))
        return bool(morph(self.hidden, cv2.MORPH_DILATE, 3)[tuple(overview.locate(points).T)].any())


def find_glass(rgb: RGB) -> Glass:
    """Fit a smooth surface to the brightest colours of the field."""
    small = _shrunk(rgb)
    plain = plain_areas(rgb)
    if rim.has_dark_corner(small) and (glass := _glass_within_rim(rgb, plain)):
        return glass
    if plain is not None:
        overview = Window(0, 0, rgb.shape[0], rgb.shape[1], plain.shape).sample(rgb, average=True)
        light = _light_in(overview, 1 - plain, plain == 0)
        return Glass(_as_light(light), (rgb.shape[0], rgb.shape[1]), plain * np.uint8(255))
    surface = _fit(small, np.ones(_TILES**2, bool))
    colors = np.exp(_quadratic_terms(_MAP_PX) @ surface).reshape(_MAP_PX, _MAP_PX, 3)
    return Glass(_as_light(colors), (rgb.shape[0], rgb.shape[1]))


def _glass_within_rim(rgb: RGB, plain: Mask | None) -> Glass | None:
    window = Window.whole(rgb.shape, min(1, _RIM_MAP_PX / max(rgb.shape)))
    overview = window.sample(rgb, average=True)
    blank = np.zeros(window.shape, bool)
    if plain is not None:
        blank = window.sample_overview(plain * np.uint8(255), rgb.shape) > 127
    if (distance := rim.distance_from_rim(overview, blank)) is None:
        return None
    if not (clear := rim.is_clear_of_rim(distance) & ~blank).any():
        return None
    light = _light_in(overview, as_mask(clear), distance > 0)
    shares, hidden = rim.fading(np.divide(overview, light, dtype=np.float32), distance)
    hidden = (hidden | blank) * np.uint8(255)
    return Glass(_as_light(light * shares), (rgb.shape[0], rgb.shape[1]), hidden)


def _light_in(overview: RGB, clear: Mask, lit: NDArray[np.bool_]) -> Gray:
    """The glass's colour at each pixel, fitted where it is `clear` and true where it is `lit`."""
    left, top, width, height = cv2.boundingRect(clear)
    box = np.s_[top : top + height, left : left + width]
    shares = cv2.resize(clear[box].astype("f4"), (_TILES, _TILES), interpolation=cv2.INTER_AREA)
    surface = _fit(
        _shrunk(overview[box] * clear[box][..., None]), shares.ravel() >= shares.max() / 2
    )
    rows, cols = np.indices(clear.shape).reshape(2, -1) + 0.5
    terms = _terms_at((rows - top) / height, (cols - left) / width)
    # A product this large would leave BLAS's threads spinning on the other cores.
    levels = np.einsum("pt,tc->pc", terms, surface).reshape(overview.shape)
    # Far outside, the surface means nothing and must only stay finite.
    levels = levels.clip(levels[lit].min(axis=0), levels[lit].max(axis=0))
    return np.asarray(np.exp(levels.clip(0, np.log(1e3)), dtype=np.float32))


def _shrunk(image: RGB) -> RGB:
    return np.asarray(cv2.resize(image, (_TILES * _TILE_PX,) * 2), np.uint8)


def _as_light(colors: NDArray[np.floating]) -> RGB:
    return colors.round().clip(1, 255).astype(np.uint8)


def _fit(small: RGB, lit: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The weights of the quadratic terms in the logarithm of each colour, from the `lit` tiles."""
    small = np.maximum(small, 1)
    tiles = small.reshape(_TILES, _TILE_PX, _TILES, _TILE_PX, 3).swapaxes(1, 2)
    tiles = tiles.reshape(_TILES**2, -1, 3)
    # Every stain absorbs green, so green tells glass from cells best.
    ranked = np.argsort(tiles[..., 1], axis=1, kind="stable")[:, _GLASS_RANK - 6 : _GLASS_RANK + 6]
    brightest = tiles[np.arange(len(tiles)), ranked.T]
    painted = brightest[-1].min(axis=1) >= _PAINTED_LEVEL
    usable = lit & ~painted if painted.sum() <= _MOST_PAINTED * lit.sum() else lit

    terms, levels = _quadratic_terms(_TILES)[usable], np.log(brightest.mean(axis=0)[usable])
    bare = np.ones(len(terms), bool)
    # A slight pull towards even lighting keeps the fit calm where few tiles are bare.
    stiffness = np.diag([0.0, 0.1, 0.1, 0.1, 0.1, 0.1])
    for step in range(5):
        used = terms[bare] if step > 1 else terms[bare] * [1, 1, 1, 0, 0, 0]
        surface = np.asarray(cv2.solve(used.T @ used + stiffness, used.T @ levels[bare])[1])
        shortfall = terms @ surface[:, 1] - levels[:, 1]
        bare = shortfall <= max(_COVERED, np.sort(shortfall)[len(shortfall) // 4])

    relative = np.log(small[1::3, 1::3].reshape(-1, 3), dtype=np.float32)
    relative -= _quadratic_terms(_MAP_PX) @ surface
    step = _MAP_PX // _TILES
    relative = relative[usable.reshape(_TILES, _TILES).repeat(step, 0).repeat(step, 1).ravel()]
    near = relative[:, 1] >= min(-_GLASS_SPREAD, relative[:, 1].max())
    near &= relative[:, 1] >= median(relative[near, 1]) - _COVERED
    surface[0] += relative[near].mean(axis=0)
    return np.asarray(surface)


def optical_density(flat: RGB) -> NDArray[np.float32]:
    """The density of each channel of a flattened image: 0 on glass, and stains add up."""
    return np.asarray(cv2.LUT(flat, _DENSITY), np.float32)


def from_optical_density(density: NDArray[np.floating]) -> RGB:
    """The inverse of `optical_density`."""
    level = (GLASS_LEVEL + _BLACK_OFFSET) * np.exp(-density) - _BLACK_OFFSET
    return np.asarray(level.round().clip(0, 255), np.uint8)


@cache
def _quadratic_terms(side: int) -> NDArray[np.float64]:
    return _terms_at(*(np.indices((side, side)).reshape(2, -1) + 0.5) / side)


def _terms_at(down: NDArray[np.float64], across: NDArray[np.float64]) -> NDArray[np.float64]:
    """For places given as shares of the fitted image."""
    y, x = 2 * down - 1, 2 * across - 1
    return np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y])
