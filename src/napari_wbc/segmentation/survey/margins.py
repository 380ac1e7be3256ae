"""Plain areas that show no slide: the page or window round a picture, a stripe, an unscanned tile.

Bare glass can be just as plain, but it ends at the round edges of cells. These end in straight
lines.
"""

from dataclasses import replace
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.runs import runs_of
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.types import RGB, Cell, Labels, Segmentation, Step

Box: TypeAlias = tuple[slice, slice]

# In grey levels: compression leaves a plain colour this uneven.
_PLAIN = 8
# Compression rings for this many pixels beside an edge.
_RINGING_PX = 16
# An edge that is straight for this share of its length is no cell's.
_MOSTLY = 0.75
_SAMPLES, _OVERVIEW_PX = 64, 160
# An edge is straight if it runs along this share of the overview. No cell's does.
_STRAIGHT = 0.12


def picture_box(rgb: RGB) -> Box:
    """The rows and columns of an image that lie inside its plain margins."""
    top, left, (bottom, right) = 0, 0, rgb.shape[:2]
    while True:
        part = rgb[top:bottom, left:right]
        plain = [_plain_lines(side) for side in _from_each_side(part)]
        if plain[0] + plain[1] >= len(part) or plain[2] + plain[3] >= part.shape[1]:
            # Nothing but plain bars is a test pattern, and has no picture inside it.
            return slice(0, rgb.shape[0]), slice(0, rgb.shape[1])
        # Each edge is judged only along the picture, which may be a small part of the page.
        rows, cols = slice(plain[0], len(part) - plain[1]), slice(plain[2], -plain[3] or None)
        sides = *_from_each_side(part[:, cols])[:2], *_from_each_side(part[rows])[2:]
        widths = [n and _margin_width(side, n) for side, n in zip(sides, plain, strict=True)]
        if not any(widths) or min(part.shape[:2] - np.add(widths[::2], widths[1::2])) < _RINGING_PX:
            break
        top, bottom = top + widths[0], bottom - widths[1]
        left, right = left + widths[2], right - widths[3]
    return slice(top, bottom), slice(left, right)


def _from_each_side(rgb: RGB) -> tuple[RGB, ...]:
    """Views whose first row is the top, bottom, left and right edge."""
    return rgb, rgb[::-1], rgb.swapaxes(0, 1), rgb.swapaxes(0, 1)[::-1]


def _sampled(side: RGB) -> NDArray[np.int16]:
    return side[:, :: max(1, side.shape[1] // _SAMPLES)].astype(np.int16)


def _plain_lines(side: RGB) -> int:
    """How many rows, from the first, are all of one colour."""
    first = _sampled(side[:1])[0]
    color = first[len(first) // 2]
    if np.abs(first - color).max() > _PLAIN:
        return 0
    differs = np.abs(_sampled(side) - color).reshape(len(side), -1).max(axis=1) > _PLAIN
    return int(differs.argmax()) if differs.any() else len(side)


def _margin_width(side: RGB, plain: int) -> int:
    """Where the plain rows end in a straight, abrupt edge; 0 if they do not."""
    lines = _sampled(side[plain - 1 : plain + _RINGING_PX + 2])
    steps = np.abs(np.diff(lines, axis=0)).max(axis=2)
    heights = np.sort(steps)[:, int((1 - _MOSTLY) * steps.shape[1])]
    edges = np.flatnonzero(heights > max(_PLAIN, 3 * np.median(heights), heights.max() / 4))
    return plain + int(edges[0]) if len(edges) else 0


def plain_areas(rgb: RGB) -> Mask | None:
    """A small mask that spans the image: its margins, stripes and tiles. None if it has none."""
    zoom = min(1, _OVERVIEW_PX / max(rgb.shape))
    size = max(1, round(rgb.shape[1] * zoom)), max(1, round(rgb.shape[0] * zoom))
    small = np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    margins = _outside(picture_box(rgb), rgb.shape, small.shape)
    plain = margins.copy()
    square, length = np.ones((3, 3), np.uint8), max(3, round(_STRAIGHT * _OVERVIEW_PX))
    spread = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square)
    even = np.asarray(cv2.inRange(spread, np.zeros(3), np.ones(3)), np.uint8) & (1 - plain)
    if np.count_nonzero(even) >= length:
        ids, count = shapes.components(even)
        areas = shapes.areas(ids, count)
        for label in np.flatnonzero(areas >= max(length, areas.max() // 8)):
            area = as_mask(ids == label)
            if _has_straight_edges(area, length):
                plain[cv2.dilate(area, square, iterations=2) > 0] = 1
    is_picture = np.count_nonzero(plain == 0) > (1 - _MOSTLY) * np.count_nonzero(margins == 0)
    return plain if is_picture and plain.any() else None


def _has_straight_edges(area: Mask, length: int) -> bool:
    edges = as_mask(area[1:] != area[:-1]), as_mask(area.T[1:] != area.T[:-1])
    runs = np.concatenate([runs_of(edge.astype(np.int32, order="C")) for edge in edges])
    lengths = runs[:, 2] - runs[:, 1]
    return bool(lengths[lengths >= length].sum() > _MOSTLY * lengths.sum())


def _outside(box: Box, frame_shape: tuple[int, ...], shape: tuple[int, ...]) -> Mask:
    """A mask that spans the frame: 1 on each pixel that does not lie wholly in the box."""
    mask = np.ones(shape[:2], np.uint8)
    rows, cols = (
        slice(-(-span.start * small // full), span.stop * small // full)
        for span, full, small in zip(box, frame_shape, shape, strict=False)
    )
    mask[rows, cols] = 0
    return mask


def step_with_margins(step: Step, box: Box, frame_shape: tuple[int, ...]) -> Step:
    """An intermediate image of `frame[box]`, padded so that it spans the whole frame."""
    widths = [(0, 0)] * step.image.ndim
    for axis, span in enumerate(box):
        zoom = step.image.shape[axis] / (span.stop - span.start)
        widths[axis] = round(span.start * zoom), round((frame_shape[axis] - span.stop) * zoom)
    return replace(step, image=np.pad(step.image, widths))


def with_margins(result: Segmentation, box: Box, frame_shape: tuple[int, ...]) -> Segmentation:
    """The result of segmenting `frame[box]`, as a result for the whole frame."""
    if result.rbc.shape == frame_shape[:2]:
        return result
    top, left = box[0].start, box[1].start
    widths = (top, frame_shape[0] - box[0].stop), (left, frame_shape[1] - box[1].stop)

    def padded(labels: Labels) -> Labels:
        return cast("Labels", np.pad(labels, widths))

    def moved(cell: Cell) -> Cell:
        (row, col), (first_row, first_col, end_row, end_col) = cell.centroid, cell.bbox
        bbox = first_row + top, first_col + left, end_row + top, end_col + left
        return replace(cell, centroid=(row + top, col + left), bbox=bbox)

    zoom = min(1, 4 * _OVERVIEW_PX / max(frame_shape))
    hidden = _outside(box, frame_shape, tuple(max(1, round(n * zoom)) for n in frame_shape[:2]))
    if result.hidden is not None:
        inside = hidden == 0
        size = int(inside.any(axis=0).sum()), int(inside.any(axis=1).sum())
        hidden[inside] = cv2.resize(result.hidden, size).ravel() > 0
    return replace(
        result,
        nucleus=padded(result.nucleus),
        cytoplasm=padded(result.cytoplasm),
        rbc=padded(result.rbc),
        cells=tuple(map(moved, result.cells)),
        rejected=tuple(map(moved, result.rejected)),
        hidden=hidden * np.uint8(255),
    )
