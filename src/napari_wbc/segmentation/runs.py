"""Connected parts, from the runs of pixels along each row.

OpenCV's own wakes its thread pool for the smallest mask, which then spins on the red cells' core.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.compiled import compiled

Runs: TypeAlias = NDArray[np.int32]
"""The row, first column, last column + 1 and id of each run, in reading order."""


@compiled
def runs_of(ids: NDArray[np.int32]) -> Runs:
    """The runs of each id but 0. Work on these is far quicker than on pixels."""
    rows, cols = ids.shape
    runs, edges = np.empty((16 * cols, 4), np.int32), np.zeros(cols + 1, np.int32)
    end = 0
    for row in range(rows if cols else 0):
        if end + cols > len(runs):
            runs = np.concatenate((runs, np.empty_like(runs)))
        line, count = ids[row], np.uint64(1)
        for col in range(cols - 1):
            edges[count] = col + 1
            count += np.uint64(line[col] != line[col + 1])
        edges[count] = cols
        for index in range(np.int64(count)):
            start, label = edges[index], line[np.uint32(edges[index])]
            runs[end, 0], runs[end, 1], runs[end, 2], runs[end, 3] = (
                row,
                start,
                edges[index + 1],
                label,
            )
            end += label != 0
    return runs[:end]


@compiled
def connected_runs(mask: NDArray[np.uint8], diagonal: bool) -> tuple[Runs, int]:
    """The runs inside a mask, with ids from 1 in reading order, and the number of ids with 0."""
    rows, cols = mask.shape
    runs = np.empty((rows * (cols // 2 + 1), 4), np.int32)
    # Each run points to an earlier one of its part, and the first to itself.
    earlier, edges = np.empty(len(runs), np.int32), np.empty(cols + 2, np.int32)
    above = end = 0
    for row in range(rows):
        count, inside = 0, False
        for col in range(cols):
            edges[count] = col
            count += (mask[row, col] != 0) != inside
            inside = mask[row, col] != 0
        edges[count], first = cols, end
        for index in range(0, count, 2):
            start, stop = edges[index], edges[index + 1]
            runs[end, 0], runs[end, 1], runs[end, 2], earlier[end] = row, start, stop, end
            while above < first and runs[above, 2] + diagonal <= start:
                above += 1
            for other in range(above, first):
                if runs[other, 1] >= stop + diagonal:
                    break
                a, b = _first(earlier, other), _first(earlier, end)
                earlier[max(a, b)] = min(a, b)
            end += 1
        above = first
    ids = 1
    for index in range(end):
        is_first = earlier[index] == index
        runs[index, 3] = ids if is_first else runs[earlier[index], 3]
        ids += is_first
    return runs[:end], ids


@compiled
def _first(earlier: NDArray[np.int32], run: int) -> int:
    while earlier[run] != run:
        earlier[run] = earlier[earlier[run]]
        run = earlier[run]
    return run


@compiled
def areas_of(runs: Runs, count: int) -> NDArray[np.int64]:
    areas_px = np.zeros(count, np.int64)
    for _, start, stop, label in runs:
        areas_px[label] += stop - start
    return areas_px


@compiled
def painted(runs: Runs, shape: tuple[int, int]) -> NDArray[np.int32]:
    ids = np.zeros(shape, np.int32)
    for row, start, stop, label in runs:
        ids[row, start:stop] = label
    return ids


@compiled
def fill_gaps(
    mask: NDArray[np.uint8], gaps: Runs, count: int, max_area_px: float, min_roundness: float
) -> None:
    """Set those of the mask's gaps that are enclosed, small enough and round enough."""
    # The area, the sums of the rows and of the columns, and the sum of their squares.
    sums, is_open = np.zeros((count, 4)), np.zeros(count, np.bool_)
    for row, start, stop, gap in gaps:
        is_open[gap] |= row == 0 or row == len(mask) - 1 or start == 0 or stop == mask.shape[1]
        length, middle = float(stop - start), (start + stop - 1) / 2
        sums[gap, 0] += length
        sums[gap, 1] += length * row
        sums[gap, 2] += length * middle
        sums[gap, 3] += length * (float(row) ** 2 + middle**2 + (length**2 - 1) / 12)
    for row, start, stop, gap in gaps:
        area = sums[gap, 0]
        inertia = sums[gap, 3] - (sums[gap, 1] ** 2 + sums[gap, 2] ** 2) / area
        is_round = area * area >= min_roundness * 2 * np.pi * inertia
        if not is_open[gap] and area <= max_area_px and is_round:
            mask[row, start:stop] = 1
