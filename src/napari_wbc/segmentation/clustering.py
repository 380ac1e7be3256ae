"""K-means on a colour histogram: a few thousand occupied bins stand for millions of pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import RGB

_BINS, _BIN_WIDTH = 32, 8
_RANGES = [0, 256] * 3


@dataclass(frozen=True, eq=False)
class Histogram:
    """The occupied five-bit colour bins of an image."""

    bins: NDArray[np.intp]
    counts: Gray

    @classmethod
    def of(cls, rgb: RGB) -> Self:
        counts = cv2.calcHist([rgb], [0, 1, 2], None, [_BINS] * 3, _RANGES).ravel()
        bins = np.flatnonzero(counts > 0)
        return cls(bins, counts[bins].astype(np.float32))

    @property
    def colors(self) -> RGB:
        """The middle of each bin, as an image of one row."""
        corners = np.column_stack(np.unravel_index(self.bins, (_BINS,) * 3)) * _BIN_WIDTH
        return (corners + _BIN_WIDTH // 2).astype(np.uint8)[None]

    def look_up(self, rgb: RGB, values: NDArray[np.integer]) -> NDArray[np.uint8]:
        """Give each pixel the value of its bin."""
        table = np.zeros(_BINS**3, np.float32)
        table[self.bins] = values
        cube = cv2.Mat(table.reshape((_BINS,) * 3), wrap_channels=False)
        return np.asarray(cv2.calcBackProject([rgb], [0, 1, 2], cube, _RANGES, 1), np.uint8)


def nearest(points: Gray, centers: Gray) -> NDArray[np.intp]:
    return np.asarray(np.argmin((centers**2).sum(axis=1) - 2 * points @ centers.T, axis=1))


def kmeans(
    points: Gray, weights: Gray, seeds: Gray, max_steps: int = 8
) -> tuple[NDArray[np.intp], Gray]:
    """Lloyd's algorithm on weighted points: each point's cluster, and the centres.

    Clusters keep the order of their seeds, and one that loses all its points keeps its centre.
    """
    centers = seeds.astype(np.float32)
    clusters = nearest(points, centers)
    for _ in range(max_steps):
        members = (clusters == np.arange(len(centers))[:, None]) * weights
        totals = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, totals, out=centers, where=totals > 0)
        clusters, before = nearest(points, centers), clusters
        if np.array_equal(clusters, before):
            break
    return clusters, centers
