"""A white cell's two outlines, and how they are drawn into label images of the frame's size."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray, Mask
from napari_wbc.segmentation.threads import in_background
from napari_wbc.segmentation.windows import Window
from napari_wbc.types import Labels


@dataclass(frozen=True, eq=False)
class Outline:
    """Two smooth images of a window, positive inside the nucleus and inside the whole cell.

    Being smooth, they can be magnified to the frame's resolution without showing blocks.
    """

    window: Window
    nucleus: Gray
    cell: Gray

    @classmethod
    def from_masks(cls, window: Window, nucleus: Mask, cell: Mask) -> Self:
        half = np.float32(0.5)
        return cls(window, shapes.blur(nucleus - half, 0.8), shapes.blur(cell - half, 1.0))

    def at_full_size(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The nucleus and the whole cell, in the window's part of the frame."""
        cell = self.window.restore(self.cell) > 0
        return cell & (self.window.restore(self.nucleus) > 0), cell

    @cached_property
    def points(self) -> NDArray[np.float32]:
        """The frame's (row, col) of each of the cell's pixels in the window."""
        return self.window.in_frame(shapes.pixels_of(shapes.as_mask(self.cell > 0)))


def label_type(ids: int) -> type[np.uint16] | type[np.uint32]:
    return np.uint16 if ids <= np.iinfo(np.uint16).max else np.uint32


def empty_labels(shape: tuple[int, ...]) -> Labels:
    return np.zeros(shape, np.uint16)


def draw_white_cells(
    shape: tuple[int, int], outlines: Iterable[Outline]
) -> tuple[Labels, Labels, dict[int, Outline]]:
    """The nucleus and cytoplasm images, and the outline behind each id.

    Where cells overlap the earlier one wins, and one that is left with no nucleus is not drawn.
    The images are cleared on a second core while `outlines` is read.
    """
    blank = in_background(lambda: (empty_labels(shape), empty_labels(shape)))
    outlines = list(outlines)
    kind = label_type(len(outlines))
    nucleus, cytoplasm = (cast("Labels", layer.astype(kind, copy=False)) for layer in blank())
    drawn: dict[int, Outline] = {}
    for outline in outlines:
        window, label = outline.window, len(drawn) + 1
        core, cell = window.restore(outline.nucleus), window.restore(outline.cell)
        if _draw(nucleus, cytoplasm, window.top, window.left, core, cell, label):
            drawn[label] = outline
    return nucleus, cytoplasm, drawn


@compiled
def _draw(
    nucleus: Labels, cytoplasm: Labels, top: int, left: int, core: Gray, cell: Gray, label: int
) -> bool:
    """Draw on the free pixels, if the nucleus gets any."""
    count = 0
    for layer, is_nucleus in ((nucleus, True), (cytoplasm, False)):
        for row in range(len(cell)):
            at = top + row, slice(left, left + cell.shape[1])
            line, other = layer[at], (cytoplasm if is_nucleus else nucleus)[at]
            cores, cells = core[row], cell[row]
            # Without a branch, many pixels are done at once.
            for col in range(len(line)):
                free = (line[col] | other[col]) == 0
                ours = free & (cells[col] > 0) & ((cores[col] > 0) == is_nucleus)
                line[col] += label * ours
                count += ours
        if not count:
            break
    return count > 0
