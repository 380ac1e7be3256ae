"""K-means on a colour histogram: a few thousand occupied bins stand for millions of pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import RGB

_BINS, _BIN_WIDTH = 32, 8


@dataclass(frozen=True, eq=False)
class Histogram:
    """The occupied five-bit colour bins of an image."""

    bins: NDArray[np.intp]
    counts: Gray
    image: NDArray[np.uint16]
    """The bin of each pixel."""

    @classmethod
    def of(cls, rgb: RGB) -> Self:
        image, counts = _binned(np.ascontiguousarray(rgb).reshape(-1))
        bins = np.flatnonzero(counts > 0)
        return cls(bins, counts[bins].astype(np.float32), image.reshape(rgb.shape[:2]))

    @cached_property
    def colors(self) -> RGB:
        """The middle of each bin, as an image of one row."""
        corners = np.column_stack(np.unravel_index(self.bins, (_BINS,) * 3)) * _BIN_WIDTH
        return (corners + _BIN_WIDTH // 2).astype(np.uint8)[None]

    def look_up(self, values: NDArray[np.integer]) -> NDArray[np.uint8]:
        """Give each pixel the value of its bin."""
        table = np.zeros(_BINS**3, np.uint8)
        table[self.bins] = values
        return _taken(table, self.image.reshape(-1)).reshape(self.image.shape)


@compiled
def _binned(channels: NDArray[np.uint8]) -> tuple[NDArray[np.uint16], NDArray[np.int32]]:
    """Each pixel's bin, and each bin's count. OpenCV would work out the first twice."""
    bins, counts = np.empty(len(channels) // 3, np.uint16), np.zeros(_BINS**3, np.int32)
    for at in range(len(bins)):
        red, green, blue = channels[3 * at], channels[3 * at + 1], channels[3 * at + 2]
        bins[at] = (red // _BIN_WIDTH * _BINS + green // _BIN_WIDTH) * _BINS + blue // _BIN_WIDTH
    for at in range(len(bins)):
        counts[bins[at]] += 1
    return bins, counts


@compiled
def _taken(table: NDArray[np.uint8], places: NDArray[np.uint16]) -> NDArray[np.uint8]:
    """numpy would first widen every place to 64 bits."""
    values = np.empty(len(places), np.uint8)
    for at in range(len(places)):
        values[at] = table[places[at]]
    return values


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
