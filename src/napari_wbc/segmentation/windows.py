"""Rectangles of a frame, seen at a resolution of their own."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.threads import in_parallel

T = TypeVar("T", bound=np.generic)
_Pair: TypeAlias = tuple[np.float32, np.float32]

# A frame of this many bytes is shrunk faster from samples at whole pixels, which from this far
# does not show.
_LARGE, _FAR = 2**21, 0.3


@dataclass(frozen=True)
class Window:
    """A rectangle inside a frame, and the shape that it is resampled to."""

    top: int
    left: int
    bottom: int
    right: int
    shape: tuple[int, int]

    @classmethod
    def whole(cls, frame_shape: tuple[int, ...], zoom: float) -> Self:
        return cls.around(frame_shape, (0, 0, frame_shape[0], frame_shape[1]), zoom)

    @classmethod
    def around(cls, frame_shape: tuple[int, ...], box: tuple[float, ...], zoom: float) -> Self:
        """The part of `box` (top, left, bottom, right) in the frame, magnified `zoom` times."""
        top, left = max(0, round(box[0])), max(0, round(box[1]))
        bottom, right = min(frame_shape[0], round(box[2])), min(frame_shape[1], round(box[3]))
        shape = max(1, round((bottom - top) * zoom)), max(1, round((right - left) * zoom))
        return cls(top, left, bottom, right, shape)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def zoom(self) -> float:
        return sum(self.shape) / (self.bottom - self.top + self.right - self.left)

    def sample(self, frame: NDArray[T], *, average: bool = False) -> NDArray[T]:
        """The window's part of an image of the frame's size.

        Averaging sixteen samples a pixel, not four, places edges within a fraction of a pixel.
        """
        part, (rows, cols) = cast("cv2.typing.MatLike", frame[self.slices]), self.shape
        is_large_rgb = part.size == frame.size > _LARGE and frame.ndim == 3 and frame.itemsize == 1
        if average and self.zoom < _FAR and is_large_rgb:
            rgb = np.ascontiguousarray(frame).reshape(len(frame), -1)
            # Numba would compile once more for a camera's read-only frames.
            rgb.flags.writeable = False
            small = np.empty((rows, cols, 3), np.uint8)
            in_parallel(
                lambda half: _shrink(rgb, small, *half), [(0, rows // 2), (rows // 2, rows)]
            )
            return cast("NDArray[T]", small)
        if average and self.zoom < 0.7:
            part = cv2.resize(part, (2 * cols, 2 * rows))
        return cast("NDArray[T]", cv2.resize(part, (cols, rows)))

    def sample_overview(self, overview: NDArray[T], frame_shape: tuple[int, ...]) -> NDArray[T]:
        """The window's part of a smooth image that spans the frame in fewer pixels."""
        down, across = overview.shape[0] / frame_shape[0], overview.shape[1] / frame_shape[1]
        coarse = min(self.shape[0], overview.shape[0]), min(self.shape[1], overview.shape[1])
        row_step = (self.bottom - self.top) * down / coarse[0]
        col_step = (self.right - self.left) * across / coarse[1]
        to_overview = np.array(
            [
                [col_step, 0, self.left * across + (col_step - 1) / 2],
                [0, row_step, self.top * down + (row_step - 1) / 2],
            ]
        )
        part = cv2.warpAffine(
            cast("cv2.typing.MatLike", overview),
            to_overview,
            coarse[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cast("NDArray[T]", cv2.resize(part, self.shape[::-1]))

    def locate(self, points: NDArray[np.float32]) -> NDArray[np.intp]:
        """The window's pixel for each (row, col) of the frame that lies in it."""
        corner = np.float32(0.5 - self.top), np.float32(0.5 - self.left)
        down, across = self._zooms
        rows_and_cols = np.ascontiguousarray(points.T, np.float32)
        return _located(rows_and_cols, corner, (np.float32(down), np.float32(across)), self.shape).T

    def in_frame(self, pixels: NDArray[np.intp]) -> NDArray[np.float32]:
        """The frame's (row, col) for each of the window's pixels."""
        (down, across), (rows, cols) = self._zooms, pixels.T + 0.5
        points = [rows / down + (self.top - 0.5), cols / across + (self.left - 0.5)]
        return np.array(points, np.float32).T

    @property
    def _zooms(self) -> tuple[float, float]:
        return self.shape[0] / (self.bottom - self.top), self.shape[1] / (self.right - self.left)

    def restore(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        """Bring an image of the window's shape back to the frame's resolution."""
        size = self.right - self.left, self.bottom - self.top
        return np.asarray(cv2.resize(image, size), np.float32)


@compiled
def _located(
    points: NDArray[np.float32], shift: _Pair, zooms: _Pair, shape: tuple[int, int]
) -> NDArray[np.intp]:
    pixels, count = np.empty(points.shape, np.intp), 0
    for at in range(points.shape[1]):
        row, col = (points[0, at] + shift[0]) * zooms[0], (points[1, at] + shift[1]) * zooms[1]
        if 0 <= row < shape[0] and 0 <= col < shape[1]:
            pixels[0, count], pixels[1, count] = row, col
            count += 1
    return pixels[:, :count]


@compiled
def _shrink(rgb: NDArray[Any], small: NDArray[np.uint8], top: int, bottom: int) -> None:
    """The mean of four by four samples. Each row of `rgb` is flat, so that rows add at once."""
    rows, cols, _ = small.shape
    down, across = len(rgb) / rows, rgb.shape[1] / 3 / cols
    taps = (np.arange(4) * across / 4 + 0.5).astype(np.intp)
    starts = ((np.arange(cols) + 0.5) * across - taps.mean()).astype(np.intp)
    starts = (3 * np.minimum(starts, rgb.shape[1] // 3 - 1 - taps[3])).astype(np.uint32)
    summed, means = np.empty(rgb.shape[1], np.uint16), np.empty(rgb.shape[1], np.uint8)
    for row in range(top, bottom):
        a, b = rgb[int((row + 0.125) * down)], rgb[int((row + 0.375) * down)]
        c, d = rgb[int((row + 0.625) * down)], rgb[int((row + 0.875) * down)]
        for i in range(len(summed)):
            summed[i] = np.uint16(a[i]) + b[i] + c[i] + d[i]
        second, third, last = summed[3 * taps[1] :], summed[3 * taps[2] :], summed[3 * taps[3] :]
        for i in range(len(last)):
            means[i] = np.uint16(summed[i] + second[i] + third[i] + last[i] + 8) >> 4
        for col in range(cols):
            for channel in range(3):
                small[row, col, channel] = means[starts[col] + np.uint32(channel)]
