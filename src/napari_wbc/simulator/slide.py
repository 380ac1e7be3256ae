"""An endless slide: any field of it, and the truth about that field."""

import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.simulator import optics
from napari_wbc.simulator.blocks import within
from napari_wbc.simulator.bloods import BLOODS, DEFAULT_BLOOD
from napari_wbc.simulator.debris import DIRT_COLOR, Debris, deposit
from napari_wbc.simulator.film import MONOLAYER, Film
from napari_wbc.simulator.layout import Layout, WhiteCell
from napari_wbc.simulator.red_cells import platelet, red_cell
from napari_wbc.simulator.sprites import Pose, SlideWindow, Sprite
from napari_wbc.simulator.stains import DEFAULT_STAIN, STAINS
from napari_wbc.simulator.white_cells import white_cell
from napari_wbc.types import RGB, CellType, Labels

# Small enough that a moving stage draws a little at a time, never a whole field.
_TILE_PX = 256
# 30 MB of tiles, about two fields of 2080 × 1542.
_CACHED_TILES = 160
# A white cell takes 1 MB, and only a crowd has many in sight.
_CACHED_WHITE_CELLS, _CACHED_IN_A_CROWD = 16, 96
# Red cells squeeze each other where they overlap, so the thinner one adds only this share.
_OVERLAP = 0.55
# From twice a 100× objective's magnification to less than a 4× objective's.
_PIXEL_SIZES_UM = (0.01, 4.0)


@dataclass(frozen=True, eq=False)
class Truth:
    """Three label images of a field, which never overlap, and the white cells that show in it."""

    nucleus: Labels
    cytoplasm: Labels
    rbc: Labels
    cells: tuple[WhiteCell, ...]
    """`cells[i]` has the id `i + 1` in `nucleus` and `cytoplasm`."""
    debris: tuple[Debris, ...]
    """The pieces whose centres lie in the field. They are in no layer."""


class Slide:
    """A stained smear without edges. x grows with the column and y with the row, both in µm.

    `blood` is one of `BLOODS`. `shares` replace its odds of each white-cell type, and need not add
    up to 1. Without a `film`, the slide is a monolayer everywhere.

    >>> slide = Slide(seed=1, shares={CellType.BASOPHIL: 1})
    >>> cell = slide.white_cells_near((0, 0), radius_um=300)[0]
    >>> slide.render(center_um=cell.position_um, shape=(240, 320), pixel_size_um=0.1).shape
    (240, 320, 3)
    """

    def __init__(
        self,
        seed: int = 0,
        stain: str = DEFAULT_STAIN,
        blood: str = DEFAULT_BLOOD,
        *,
        shares: Mapping[CellType, float] | None = None,
        film: Film = MONOLAYER,
    ) -> None:
        if stain not in STAINS:
            raise ValueError(f"There is no stain {stain!r}; choose one of {', '.join(STAINS)}.")
        if blood not in BLOODS:
            raise ValueError(f"There is no blood {blood!r}; choose one of {', '.join(BLOODS)}.")
        self._stain = STAINS[stain]
        self._blood = BLOODS[blood] if shares is None else replace(BLOODS[blood], shares=shares)
        self._layout = Layout(seed, self._blood, film)
        # Weakly, so that a slide that is dropped frees its tiles at once.
        self._tile = lru_cache(_CACHED_TILES)(partial(Slide._paint, weakref.proxy(self)))
        sprites = _CACHED_IN_A_CROWD if self._blood.crowded else _CACHED_WHITE_CELLS
        self._sprites = lru_cache(sprites)(_draw)

    def render(
        self,
        center_um: tuple[float, float],
        shape: tuple[int, int],
        pixel_size_um: float,
        defocus_um: float = 0.0,
        exposure: float = 1.0,
        noise_seed: int = 0,
        motion_um: tuple[float, float] = (0.0, 0.0),
    ) -> RGB:
        """The camera's picture, centred to the nearest pixel. Exposure 1 is well lit.

        `motion_um` is how far the stage moves in x and y while the shutter is open.
        """
        window = _window(center_um, shape, pixel_size_um)
        sigma_px = optics.blur_px(defocus_um, pixel_size_um)
        motion_px = motion_um[0] / pixel_size_um, motion_um[1] / pixel_size_um
        margin = math.ceil(3 * sigma_px + max(map(abs, motion_px)) / 2)
        light = optics.defocus(self._assemble(window.padded(margin)), sigma_px)
        light = optics.smear(light, motion_px)
        light = light[margin : margin + window.rows, margin : margin + window.cols]
        return optics.photograph(light, exposure, noise_seed)

    def truth(
        self, center_um: tuple[float, float], shape: tuple[int, int], pixel_size_um: float
    ) -> Truth:
        """What `render` shows there. Where cells overlap, the pixel is the upper one's."""
        window = _window(center_um, shape, pixel_size_um)
        red, white = np.zeros((2, *shape), np.intp)
        in_nucleus = np.zeros(shape, bool)
        for label, small in enumerate(self._layout.small_cells(window.corners_um), start=1):
            if not small.is_platelet and (
                placed := red_cell(small.drawing, self._blood.pale)[1].place(small.pose, window)
            ):
                red[placed[0]][placed[1] > 0.5] = label
        cells = self._layout.white_cells(window.corners_um)
        for label, cell in enumerate(cells, start=1):
            body, nucleus = (s.place(Pose(*cell.position_um), window) for s in self._sprites(cell))
            if body and nucleus:
                where, covered = body[0], body[1][..., 3] > 0.5
                white[where][covered] = label
                in_nucleus[where][covered] = nucleus[1][covered] > 0.5
        red[white > 0] = 0
        shown = tuple(cells[label - 1] for label in np.unique(white[white > 0]))
        ids = _renumber(white)
        corners = window.corners_um
        pieces = [
            d for d in self._layout.debris(corners) if within(np.array(d.position_um), corners, 0)
        ]
        return Truth(ids * in_nucleus, ids * ~in_nucleus, _renumber(red), shown, tuple(pieces))

    def white_cells_near(self, center_um: tuple[float, float], radius_um: float) -> list[WhiteCell]:
        """The white cells whose centres lie within the radius, nearest first."""
        corners_um = np.array(center_um) + np.array([[-radius_um], [radius_um]], float)
        cells = self._layout.white_cells(corners_um)
        near = [cell for cell in cells if math.dist(cell.position_um, center_um) <= radius_um]
        return sorted(near, key=lambda cell: math.dist(cell.position_um, center_um))

    def _assemble(self, window: SlideWindow) -> RGB:
        rgb = np.empty((window.rows, window.cols, 3), np.uint8)
        for top in range(-(window.top % _TILE_PX), window.rows, _TILE_PX):
            for left in range(-(window.left % _TILE_PX), window.cols, _TILE_PX):
                corner = window.top + top, window.left + left
                tile = self._tile(SlideWindow(*corner, _TILE_PX, _TILE_PX, window.pixel_size_um))
                part = tile[max(-top, 0) : window.rows - top, max(-left, 0) : window.cols - left]
                rgb[max(top, 0) : top + _TILE_PX, max(left, 0) : left + _TILE_PX] = part
        return rgb

    def _paint(self, window: SlideWindow) -> RGB:
        """The light that passes the slide: the dyes' densities add (Beer and Lambert)."""
        hemoglobin = np.zeros((window.rows, window.cols), np.float32)
        dyes = np.zeros((window.rows, window.cols, 4), np.float32)
        for small in self._layout.small_cells(window.corners_um):
            if small.is_platelet:
                if placed := platelet(small.drawing).place(small.pose, window):
                    dyes[placed[0]][..., :3] += small.density * placed[1]
            elif placed := red_cell(small.drawing, self._blood.pale)[0].place(small.pose, window):
                below, cell = hemoglobin[placed[0]], small.density * placed[1]
                below[:] = np.maximum(below, cell) + _OVERLAP * np.minimum(below, cell)
        dyes[..., 3] = hemoglobin
        for white in self._layout.white_cells(window.corners_um):
            if placed := self._sprites(white)[0].place(Pose(*white.position_um), window):
                where, patch = placed
                dyes[where] *= 1 - patch[..., 3:]
                patch[..., 3] = 0
                dyes[where] += patch
        stain = self._stain
        absorbed = -np.array([stain.azure, stain.blue, stain.eosin, stain.hemoglobin]).T
        to_light = np.column_stack([absorbed, np.log(stain.glass)])
        log_light = np.asarray(cv2.transform(dyes, to_light), np.float32)
        for piece in self._layout.debris(window.corners_um):
            if placed := deposit(piece).place(Pose(*piece.position_um), window):
                colors = np.array([stain.azure, stain.blue, stain.eosin, DIRT_COLOR], np.float32)
                log_light[placed[0]] -= placed[1] @ colors
        return np.asarray(cv2.convertScaleAbs(cv2.exp(log_light)), np.uint8)


def _window(
    center_um: tuple[float, float], shape: tuple[int, int], pixel_size_um: float
) -> SlideWindow:
    least, most = _PIXEL_SIZES_UM
    if not least <= pixel_size_um <= most:
        raise ValueError(f"The pixel size must be from {least} to {most} µm, not {pixel_size_um}.")
    if min(shape) < 1:
        raise ValueError(f"A field needs at least one row and one column, not {shape}.")
    return SlideWindow.around(center_um, shape, pixel_size_um)


def _draw(cell: WhiteCell) -> tuple[Sprite, Sprite]:
    return white_cell(cell.cell_type, cell.diameter_um / 2, cell.seed)


def _renumber(labels: NDArray[np.intp]) -> Labels:
    """The same objects in the same order, with ids from 1 and no gaps."""
    present = np.bincount(labels.ravel()) > 0
    present[0] = False
    ids = np.cumsum(present)
    return ids.astype(np.uint16)[labels] if ids[-1] < 2**16 else ids.astype(np.uint32)[labels]
