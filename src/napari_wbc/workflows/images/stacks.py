"""Segmenting an image, or a lazy stack of them one plane at a time."""

import math
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_wbc.pixels import check_shape, to_rgb8
from napari_wbc.types import Cell, Frame
from napari_wbc.workflows.analysis import Analysis

MASKS = ("nucleus", "cytoplasm", "rbc")

# Larger label stacks live in a temporary file, so that a lazy stack need never fit in memory.
IN_MEMORY_BYTES = 256 * 2**20

Plane = tuple[int, ...]


class Stack:
    """An array of shape (..., rows, cols, 3 or 4), which is read only a plane at a time."""

    def __init__(self, data: Any, pixel_size_um: float | None = None) -> None:
        check_shape(tuple(data.shape[-3:]))
        self.shape: tuple[int, ...] = tuple(data.shape[:-1])
        self._data = data
        self._pixel_size_um = pixel_size_um

    def __len__(self) -> int:
        return math.prod(self.shape[:-2])

    def frame(self, plane: Plane) -> Frame:
        return Frame(to_rgb8(self._data[(*plane, ...)]), self._pixel_size_um)


class StackSegmentation:
    """The label stacks of a `Stack`. Each plane holds just what `segment` gives for it."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.masks = {name: _empty_labels(stack.shape, np.uint16) for name in MASKS}
        self.cells: list[tuple[Plane, Cell]] = []
        self.rbc_count = 0
        self.planes_done = 0
        self.remark: str | None = None
        """The first plane's reason or warning, of those that have one."""

    def run(self, analysis: Analysis) -> Iterator[int]:
        """Segment the planes, and yield how many are done. Stopping early keeps those."""
        for plane in np.ndindex(self._stack.shape[:-2]):
            result = analysis.examine(self._stack.frame(plane)).segmentation
            for name in MASKS:
                self._store(name, plane, getattr(result, name))
            self.cells += [(plane, cell) for cell in result.cells]
            self.rbc_count += result.rbc_count
            if not self.remark and (remark := result.reason or result.warning):
                self.remark = f"Plane {', '.join(map(str, plane))}: {remark}" if plane else remark
            self.planes_done += 1
            yield self.planes_done

    def _store(self, name: str, plane: Plane, labels: NDArray[Any]) -> None:
        if labels.itemsize > self.masks[name].itemsize:
            wider = _empty_labels(self._stack.shape, labels.dtype)
            np.copyto(wider, self.masks[name])
            self.masks[name] = wider
        self.masks[name][plane] = labels


def _empty_labels(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if size_bytes <= IN_MEMORY_BYTES:
        return np.zeros(shape, dtype)
    # A mapped file that meets a full disk kills the process, so look first.
    folder, needed_bytes = tempfile.gettempdir(), len(MASKS) * size_bytes
    if shutil.disk_usage(folder).free < needed_bytes:
        raise OSError(
            f"The labels of this stack need {needed_bytes / 1e9:.1f} GB, more than is free in"
            f" {folder}; segment a part of it."
        )
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
