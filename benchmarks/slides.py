"""Slides with known white cells to film: tiled from real images, or simulated.

Points are complex numbers, row + col·i, in the slide's pixels.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import napari_wbc as wbc
from napari_wbc.evaluation import read_labeled
from napari_wbc.evaluation.truth import load_truth
from napari_wbc.simulator import Slide

RBC_PX = {"pbc": 73, "lmu": 60, "bccd": 100, "krd": 75, "raabin": 130}
RBC_PX |= {"jtsc": 45, "cellavision": 73, "aslan": 51}


@dataclass(frozen=True)
class TrueCell:
    middle: complex
    extent: complex
    cell_type: str


class TiledSlide:
    """The images of one set side by side, each once, on one glass."""

    all_labeled = False

    def __init__(self, data: Path, name: str, splits=(), most: int | None = None, seed: int = 0):
        images = read_labeled(data / name, splits)
        order = np.random.default_rng(seed).permutation(len(images))[:most]
        labeled = [(images[i], load_truth(images[i])) for i in order]
        rows, cols = np.median([truth.rgb.shape[:2] for _, truth in labeled], axis=0).astype(int)
        across = math.ceil(math.sqrt(len(labeled) * rows / cols))
        glasses = [np.percentile(truth.rgb, 92, axis=(0, 1)) for _, truth in labeled]
        self._glass = np.median(glasses, axis=0)
        self._rgb = np.empty((math.ceil(len(labeled) / across) * rows, across * cols, 3), np.uint8)
        self._rgb[:] = self._glass
        self.rbc_px, self.extent, self._cells = RBC_PX[name], complex(*self._rgb.shape[:2]), []
        for index, ((image, truth), glass) in enumerate(zip(labeled, glasses, strict=True)):
            top, left = index // across * rows, index % across * cols
            tile = (truth.rgb[:rows, :cols] * (self._glass / glass)).clip(0, 255)
            self._rgb[top : top + len(tile), left : left + tile.shape[1]] = tile
            for first, last in _whole_cells(image, truth, tile.shape):
                middle = complex(top, left) + (first + last) / 2
                self._cells.append(TrueCell(middle, last - first, image.cell_type))

    def cells(self) -> list[TrueCell]:
        return self._cells

    def picture(self, middle: complex, shape: tuple[int, int], zoom: float):
        first = middle - complex(*shape) / 2 / zoom
        matrix = np.array([[1 / zoom, 0, first.imag], [0, 1 / zoom, first.real]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        glass = self._glass.tolist()
        return cv2.warpAffine(self._rgb, matrix, shape[::-1], flags=flags, borderValue=glass)


def _whole_cells(image, truth, shape):
    """The corners of each labelled cell that the image's edge does not cut."""
    if truth.wbc_boxes is not None:
        boxes = [(box.y0, box.x0, box.y1, box.x1) for box in truth.wbc_boxes]
    elif image.cell_type in ("platelet", "none"):
        boxes = []
    else:
        # The set says only that a cell lies in the middle, so its box is model-labelled.
        middle, quarter = np.array(shape[:2]) / 2, np.array(shape[:2]) / 4
        found = [c for c in wbc.segment(truth.rgb).cells if all(abs(c.centroid - middle) < quarter)]
        nearest = min(found, key=lambda cell: math.dist(cell.centroid, middle), default=None)
        boxes = [nearest.bbox if nearest else (*(middle - quarter), *(middle + quarter))]
    return [
        (complex(top, left), complex(bottom, right))
        for top, left, bottom, right in boxes
        if min(top, left, shape[0] - bottom, shape[1] - right) > 2
    ]


class SimulatedSlide:
    """A square of the simulator's slide that holds about this many white cells."""

    all_labeled = True
    rbc_px = 60
    _PIXEL_UM = 7.5 / rbc_px

    def __init__(self, blood: str, cells: int, seed: int = 0, **options):
        self._slide = Slide(seed, blood=blood, **options)
        side_um = 100.0
        while len(self._slide.white_cells_near((0, 0), side_um / math.sqrt(math.pi))) < cells:
            side_um *= 1.1
        self.extent = side_um / self._PIXEL_UM * (1 + 1j)

    def cells(self) -> list[TrueCell]:
        middle_um = self.extent.real * self._PIXEL_UM / 2
        return [
            TrueCell(
                complex(*cell.position_um[::-1]) / self._PIXEL_UM,
                cell.diameter_um / self._PIXEL_UM * (1 + 1j),
                cell.cell_type,
            )
            for cell in self._slide.white_cells_near((middle_um,) * 2, 1.5 * middle_um + 700)
        ]

    def picture(self, middle: complex, shape: tuple[int, int], zoom: float):
        center_um = middle.imag * self._PIXEL_UM, middle.real * self._PIXEL_UM
        return self._slide.render(center_um, shape, self._PIXEL_UM / zoom)
