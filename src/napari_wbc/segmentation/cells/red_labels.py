"""Draw the red cells at the frame's resolution, with smooth edges."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.cells.outlines import Outline, label_type
from napari_wbc.segmentation.cells.red_cells import Regions
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.runs import runs_of
from napari_wbc.segmentation.shapes import Gray, Ids, Mask
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX, Field
from napari_wbc.segmentation.threads import in_background
from napari_wbc.types import Labels

# Anything smaller is a platelet or a sliver.
_MIN_AREA_PX = 0.25 * WORKING_RBC_AREA_PX
# What is left of a region that lay mostly under a white cell is that cell's rim.
_MAX_COVERED = 0.4
# The stain may move an edge from that of the region by about half a working pixel.
_PLAY = 0.3
# Inside a cell the level stops here, so that a seam of one pixel takes it below the edge's half.
_TOP_LEVEL = 0.78


@dataclass(frozen=True, eq=False)
class RedLabels:
    """Every stained region of a red cell's size, before the white cells are known."""

    field: Field
    labels: Labels
    ids: Ids
    """The same at the working resolution, grown by a pixel."""
    boxes: NDArray[np.int64]
    """Row i holds the top, left, bottom and right of id i in `ids`, and its area there."""

    @classmethod
    def of(cls, field: Field, regions: Regions) -> Self:
        kept = regions.areas_px >= _MIN_AREA_PX
        count, new_ids = int(kept.sum()), (np.cumsum(kept) * kept).astype(np.int32)
        ids, level = _spread_with_edge(regions.ids, new_ids, regions.green)
        labels = cast("Labels", np.empty(field.shape, label_type(count)))
        boxes = in_background(lambda: _boxes(ids, count + 1))
        _magnify(ids, level, labels)
        return cls(field, labels, ids, boxes())

    def without(self, white_cells: Iterable[Outline]) -> tuple[Labels, int]:
        """Erase the regions that are mostly white cell, in place: the labels, and how many ids."""
        covered = np.zeros(self.ids.shape, bool)
        for outline in white_cells:
            covered[tuple(self.field.window.locate(outline.points).T)] = True
        areas_px = self.boxes[:, 4]
        lost = np.bincount(self.ids[covered], minlength=len(areas_px)) > _MAX_COVERED * areas_px
        zooms = np.tile(np.divide(self.field.shape, self.ids.shape), 2)
        return self.labels, _erase(self.labels, (self.boxes[:, :4] * zooms).astype(np.int64), lost)


@compiled
def _erase(labels: Labels, boxes: NDArray[np.int64], lost: NDArray[np.bool_]) -> int:
    """The last id takes the place of each one erased, so that there are no gaps. Gives the last."""
    last = len(boxes) - 1
    for label in range(last, 0, -1):
        if lost[label]:
            for old, new in ((label, 0), (last, label)):
                top, left, bottom, right = boxes[old]
                for row in range(top, min(bottom + 1, len(labels))):
                    line = labels[row, left : right + 1]
                    for col in range(len(line)):
                        line[col] = new if line[col] == old else line[col]
            for side in range(4):
                boxes[label, side] = boxes[last, side]
            last -= 1
    return last


@compiled
def _boxes(ids: Ids, count: int) -> NDArray[np.int64]:
    boxes = np.zeros((count, 5), np.int64)
    for row, start, stop, label in runs_of(ids):
        box = boxes[label]
        if not box[4]:
            box[0], box[1] = row, start
        box[1], box[2], box[3] = min(box[1], start), row + 1, max(box[3], stop)
        box[4] += stop - start
    return boxes


@compiled
def _spread_with_edge(old_ids: Ids, new_ids: NDArray[np.int32], green: Gray) -> tuple[Ids, Mask]:
    """The new ids, grown by a pixel, and a level that passes 128 at each cell's edge.

    Where cells touch it dips in a thin seam, so that they show as two in one colour.
    """
    rows, cols = old_ids.shape
    ids = np.empty((rows + 2, cols + 2), np.int32)
    for row in range(rows):
        for col in range(cols):
            ids[row + 1, col + 1] = new_ids[old_ids[row, col]]
        ids[row + 1, 0], ids[row + 1, -1] = ids[row + 1, 1], ids[row + 1, -2]
    for col in range(cols + 2):
        ids[0, col], ids[-1, col] = ids[1, col], ids[-2, col]
    # A cell counts 1 and a seam 256, so that one blur of 16 bits serves both.
    marks = np.zeros(ids.shape, np.uint16)
    for row in range(rows + 2):
        for col in range(cols + 2):
            marks[row, col] = ids[row, col] > 0
    for row in range(1, rows + 1):
        for col in range(1, cols + 1):
            beside = max(ids[row - 1, col], ids[row + 1, col], ids[row, col - 1], ids[row, col + 1])
            marks[row, col] += 256 * ((beside > ids[row, col]) & (ids[row, col] > 0))

    spread, level = np.empty((rows, cols), np.int32), np.empty((rows, cols), np.uint8)
    highest, sums = np.empty(cols + 2, np.int32), np.empty(cols + 2, np.uint16)
    for row in range(rows):
        for col in range(cols + 2):
            highest[col] = max(ids[row, col], ids[row + 1, col], ids[row + 2, col])
            sums[col] = marks[row, col] + 2 * marks[row + 1, col] + marks[row + 2, col]
        for col in range(cols):
            own, near = ids[row + 1, col + 1], max(highest[col], highest[col + 1], highest[col + 2])
            spread[row, col] = own if own else near
        for col in range(cols):
            blurred = np.uint16(sums[col] + 2 * sums[col + 1] + sums[col + 2])
            rough, seam = np.int32(blurred & 255) / 16, np.int32(blurred >> 8) / 16
            edge = min(max(green[row, col], rough - _PLAY), rough + _PLAY, _TOP_LEVEL * (1 - seam))
            level[row, col] = 255 * max(edge, 0)
    return spread, level


@compiled
def _magnify(ids: Ids, level: Mask, labels: Labels) -> None:
    """Magnify the ids in blocks, and cut them with the level, magnified smoothly."""
    rows, cols = labels.shape
    across = np.minimum(
        np.maximum((np.arange(cols) + 0.5) * ids.shape[1] / cols - 0.5, 0), ids.shape[1] - 1
    )
    before, nearest = across.astype(np.uint32), (across + 0.5).astype(np.uint32)
    share = (across % 1 * 256).astype(np.uint16)
    # Only two rows at a time are widened, so that they stay in the cache.
    wide_ids, wide_level = np.empty((2, cols), labels.dtype), np.empty((2, cols), np.uint8)
    last, widened = len(ids) - 1, -1
    for row in range(rows):
        place = min(max((row + 0.5) * len(ids) / rows - 0.5, 0), last)
        lower = min(int(place) + 1, last)
        while widened < lower:
            widened += 1
            old_ids, new_ids = ids[widened], wide_ids[widened % 2]
            for col in range(cols):
                new_ids[col] = old_ids[nearest[col]]
            _widen(level[widened], before, share, wide_level[widened % 2])
        above, below = wide_level[int(place) % 2], wide_level[lower % 2]
        near, drawn, weight = (
            wide_ids[int(place + 0.5) % 2],
            labels[row],
            np.uint16(place % 1 * 256),
        )
        for col in range(cols):
            here = np.uint16(above[col] * np.uint16(256 - weight) + below[col] * weight)
            drawn[col] = near[col] * (here >= 128 * 256)


@compiled
def _widen(line: Mask, before: NDArray[np.uint32], share: NDArray[np.uint16], wide: Mask) -> None:
    """Blend each pixel `before` with `share` 256ths of the next.

    Only fetching must go pixel by pixel, so both neighbours are fetched as one number.
    """
    pairs, fetched = line.astype(np.uint16), np.empty(len(wide), np.uint16)
    for col in range(len(line) - 1):
        pairs[col] |= line[col + 1] << 8
    for col in range(len(wide)):
        fetched[col] = pairs[before[col]]
    for col in range(len(wide)):
        left, right = fetched[col] & 255, fetched[col] >> 8
        wide[col] = np.uint16(left * np.uint16(256 - share[col]) + right * share[col] + 128) >> 8
