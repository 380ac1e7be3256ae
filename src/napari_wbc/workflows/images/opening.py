"""A file as whole arrays, with its labels and cells if it is one of our own."""

import math
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from napari_wbc.io.reading import IncompleteVideoError, read_frames, stem
from napari_wbc.types import Cell
from napari_wbc.workflows.images.stacks import IN_MEMORY_BYTES, MASKS, Plane


@dataclass(frozen=True, eq=False)
class Opened:
    """One image, or a stack of them."""

    name: str
    rgb: NDArray[np.uint8]
    pixel_size_um: float | None
    masks: Mapping[str, NDArray[Any]]
    """Empty unless the file holds labels."""
    cells: Sequence[tuple[Plane, Cell]]


@dataclass(frozen=True, eq=False)
class _Part:
    """What one frame adds."""

    arrays: Sequence[NDArray[Any]]
    pixel_size_um: float | None
    cells: Sequence[Cell] = ()
    plane: Plane = ()

    @property
    def form(self) -> object:
        return self.pixel_size_um, [(array.shape, array.dtype) for array in self.arrays]


def open_file(path: Path, warn: Callable[[str], object] = warnings.warn) -> list[Opened]:
    """One stack for each run of frames that have the same shape and pixel size.

    A video that is cut short gives the frames that it has, and `warn` is told.
    """
    runs = groupby(_parts(path, warn), lambda part: part.form)
    return [_stacked(stem(path), parts) for _, parts in runs]


def _parts(path: Path, warn: Callable[[str], object]) -> Iterator[_Part]:
    from napari_wbc.io.exports.ome import holds_labels, read_ome_tiff

    if not holds_labels(path):
        try:
            yield from (_Part([frame.rgb], frame.pixel_size_um) for frame in read_frames(path))
        except IncompleteVideoError as error:
            warn(str(error))
        return
    for field in read_ome_tiff(path):
        masks = (getattr(field.segmentation, name) for name in MASKS)
        yield _Part([field.rgb, *masks], field.pixel_size_um, field.segmentation.cells, field.plane)


def _stacked(name: str, parts: Iterator[_Part]) -> Opened:
    """By way of temporary files, since a video's length is known only at its end."""
    last = next(parts)
    cells, arrays = [last.cells], last.arrays
    with ExitStack() as stack:
        files: list[IO[bytes]] = []
        for part in parts:
            if not files:
                files = [stack.enter_context(tempfile.TemporaryFile()) for _ in arrays]
                _append(files, last)
            _append(files, last := part)
            cells.append(part.cells)
        planes = tuple(index + 1 for index in last.plane)
        if math.prod(planes) != len(cells):
            planes = (len(cells),) if files else ()
        if files:
            arrays = [_mapped(file, planes, like) for file, like in zip(files, arrays, strict=True)]
    rgb, *masks = (
        array.reshape(*planes, *like.shape) for array, like in zip(arrays, last.arrays, strict=True)
    )
    placed = [
        (plane, cell)
        for plane, each in zip(np.ndindex(planes), cells, strict=True)
        for cell in each
    ]
    return Opened(name, rgb, last.pixel_size_um, dict(zip(MASKS, masks, strict=False)), placed)


def _append(files: Sequence[IO[bytes]], part: _Part) -> None:
    for file, array in zip(files, part.arrays, strict=True):
        file.write(array.data)
        file.flush()


def _mapped(file: IO[bytes], planes: Plane, like: NDArray[Any]) -> NDArray[Any]:
    mapped = np.memmap(file, like.dtype, "r+", shape=(*planes, *like.shape))
    return np.array(mapped) if mapped.nbytes <= IN_MEMORY_BYTES else mapped
