"""K-means with self-adjusting feature weights (FWSA; Tsai and Chiu), as Lin et al. 2018 use it.

A point is a row of (hue in radians, saturation), and stands for a histogram bin of `counts` pixels.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.float64]

# The differences in hue and saturation at which the distance starts to level off: 1 / √β.
_SCALES = np.array([0.6, 0.2])
# Seeds favour full bins only this weakly, since white cells fill few pixels.
_COUNT_POWER = 0.2
_MAX_STEPS = 12
_TINY = 1e-9


def cluster(points: Points, counts: Points, k: int) -> tuple[NDArray[np.intp], Points, Points]:
    """Each point's cluster, the centres, and the two features' final weights."""
    weights = np.full(2, 1 / 2)
    centers = _seeds(points, counts, k)
    hue = np.angle(counts @ np.exp(1j * points[:, 0]))
    overall = np.array([[hue, np.average(points[:, 1], weights=counts)]])
    clusters = np.argmin(_distances(points, centers) @ weights, axis=1)
    for _ in range(_MAX_STEPS):
        members = ((clusters[:, None] == np.arange(k)) * counts[:, None])[..., None]
        # The mean that minimises this distance gives far points little say.
        pull = members * (1 - _distances(points, centers))
        centers += (pull * _offsets(points, centers)).sum(axis=0) / (pull.sum(axis=0) + _TINY)

        distances = _distances(points, centers)
        within = (members * distances).sum(axis=(0, 1))
        between = (members.sum(axis=0) * _distances(centers, overall)[:, 0]).sum(axis=0)
        separation = (between + _TINY) / (within + _TINY)
        weights = (weights + separation / separation.sum()) / 2

        clusters, before = np.argmin(distances @ weights, axis=1), clusters
        if np.array_equal(clusters, before):
            break
    return clusters, centers, weights


def turn(angle: Points) -> Points:
    """The same angle, between −π and π."""
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi, np.float64)


def _seeds(points: Points, counts: Points, k: int) -> Points:
    """The histogram's highest peak, then each time the bin that is fullest and farthest off."""
    chosen = [counts.argmax()]
    while len(chosen) < k:
        apart = _distances(points, points[chosen]).sum(axis=2).min(axis=1)
        chosen.append(np.argmax(counts**_COUNT_POWER * apart))
    return points[chosen]


def _offsets(points: Points, centers: Points) -> Points:
    offsets = points[:, None] - centers
    offsets[..., 0] = turn(offsets[..., 0])
    return offsets


def _distances(points: Points, centers: Points) -> Points:
    """1 − exp(−β d²) for each point, centre and feature: bounded, so outliers do little harm."""
    return np.asarray(1 - np.exp(-((_offsets(points, centers) / _SCALES) ** 2)), np.float64)
