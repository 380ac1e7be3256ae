"""Which found cells are which true ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_wbc.evaluation.metrics import Share
from napari_wbc.types import Labels

EDGE_PX = 2
"""Labellers differ on whether to mark a cell this near the image's edge, so none is scored."""


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def from_bbox(cls, bbox: Sequence[float]) -> Self:
        """From (first row, first col, last row + 1, last col + 1)."""
        return cls(bbox[1], bbox[0], bbox[3], bbox[2])

    def holds(self, point: Point) -> bool:
        return self.x0 <= point.x <= self.x1 and self.y0 <= point.y <= self.y1

    def at_edge(self, shape: tuple[int, ...]) -> bool:
        return min(self.x0, self.y0, shape[1] - self.x1, shape[0] - self.y1) <= EDGE_PX


class Find(NamedTuple):
    centroid: Point
    box: Box


@dataclass(frozen=True)
class Detection:
    """The cells of one kind that were found, missed and falsely found, in one image or many."""

    matched: int = 0
    missed: tuple[Box, ...] = ()
    false: tuple[Box, ...] = ()

    @classmethod
    def pooled(cls, detections: Iterable["Detection | None"]) -> Self:
        scored = [each for each in detections if each is not None]
        return cls(
            sum(each.matched for each in scored),
            tuple(box for each in scored for box in each.missed),
            tuple(box for each in scored for box in each.false),
        )

    @property
    def precision(self) -> Share:
        """Zhang's A1."""
        return Share(self.matched, self.matched + len(self.false))

    @property
    def recall(self) -> Share:
        return Share(self.matched, self.matched + len(self.missed))

    @property
    def found_per_true(self) -> Share:
        """Zhang's A2, which false finds can take past 100%."""
        return Share(self.precision.total, self.recall.total)

    @property
    def f1(self) -> Share:
        return Share.pooled([self.precision, self.recall])


def match_boxes(finds: Sequence[Find], boxes: Sequence[Box], shape: tuple[int, ...]) -> Detection:
    """Pair as many finds as can be with a box that holds their centroid; then drop the edge."""
    centroids = np.reshape([find.centroid for find in finds], (-1, 1, 2))
    corners = np.reshape(boxes, (1, -1, 4))
    low, high = corners[..., :2], corners[..., 2:]
    inside = np.asarray(((low <= centroids) & (centroids <= high)).all(axis=-1))
    distance = np.linalg.norm(centroids - (low + high) / 2, axis=-1)
    # One more pair outweighs every distance, which only chooses between equally many pairs.
    cost = np.where(inside, distance, distance[inside].sum() + 1)
    pairs = {j: i for i, j in zip(*linear_sum_assignment(cost), strict=True) if inside[i, j]}
    paired_finds = set(pairs.values())
    scored = [j for j, box in enumerate(boxes) if not box.at_edge(shape)]
    return Detection(
        matched=sum(j in pairs for j in scored),
        missed=tuple(boxes[j] for j in scored if j not in pairs),
        false=tuple(
            find.box
            for i, find in enumerate(finds)
            if i not in paired_finds and not find.box.at_edge(shape)
        ),
    )


def match_points(labels: Labels, points: Sequence[Point]) -> Share:
    """The share of points with a cell of their own under them: two merged cells count once."""
    under = [labels[int(y), int(x)] for x, y in points if not Box(x, y, x, y).at_edge(labels.shape)]
    return Share(len(set(under) - {0}), len(under))
