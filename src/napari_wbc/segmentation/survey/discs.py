"""Discs inscribed in whatever is stained.

One that touches the outline all round is a whole cell; one inside a clump touches it at three
points, and counts for little. Points are complex numbers, row + col·i.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Gray, Mask
from napari_wbc.segmentation.stains import MIN_DENSITY, purple, weighted_quantile

_MIN_RADIUS_PX, _MAX_DISCS = 2.0, 200
# As a share of its nucleus's density.
_PALEST_CYTOPLASM = 0.06
# Cytoplasm has less than this share of a nucleus's dye.
_NUCLEUS_EDGE = 0.6
# The cells that crowd a smear are lymphocytes and blasts, which are mostly nucleus.
_CROWD, _CELL_OVER_NUCLEUS = 5, 1.35
# A round nucleus has this share of its rim free, and a clump is no more than this many cells wide.
_ROUND, _LARGEST_CLUMP = 0.55, 3.0
# As shares of the density of a rim: a pale centre, and the range round a lobed cell.
_PALLOR, _LOBED = 0.9, 0.7

_RING = np.exp(2j * np.pi * np.arange(16) / 16)
_INSIDE = np.concatenate([0.75 * _RING, 0.5 * _RING[::2], 0.2 * _RING[::4]])


@dataclass(frozen=True, eq=False)
class Discs:
    centers: NDArray[np.complexfloating]
    radii: Gray
    support: Gray
    """The share of each rim that borders on glass."""
    samples: Gray
    """The optical density at some points in each."""

    @classmethod
    def inscribed_in(cls, stained: Mask, density: Gray) -> Self:
        depth = shapes.depth(stained)
        found = shapes.peaks(depth, 2, _MIN_RADIUS_PX)
        found = found[np.argsort(-depth[tuple(found.T)], kind="stable")[:_MAX_DISCS]]
        centers, radii = found[:, 0] + 1j * found[:, 1], depth[tuple(found.T)]
        in_larger = np.tril(np.abs(centers[:, None] - centers) < radii, -1).any(axis=1)
        rim = centers[:, None] + (1.25 * radii + 0.7)[:, None] * _RING
        framed = cv2.copyMakeBorder(stained, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
        support = 1 - _at(framed, rim + 1 + 1j).mean(axis=1)
        centers, radii, support = (x[(support > 0) & ~in_larger] for x in (centers, radii, support))
        return cls(
            centers, radii, support, _at(density, centers[:, None] + radii[:, None] * _INSIDE)
        )

    @property
    def weights(self) -> Gray:
        return np.asarray((self.support * self.radii) ** 2)

    @property
    def has_pallor(self) -> NDArray[np.bool_]:
        """Which are paler in the middle than nearly all round it, as only a red cell is."""
        rim = np.sort(self.samples[:, : len(_RING), 1])[:, len(_RING) // 4]
        return np.asarray(self.samples[:, -len(_RING) // 4 :, 1].mean(axis=1) < _PALLOR * rim)

    @property
    def is_lobed(self) -> NDArray[np.bool_]:
        """Which are dark and pale by turns round their rim, as a nucleus and its cytoplasm are."""
        rim = np.sort(self.samples[:, : len(_RING), 1])
        return np.asarray(rim[:, -3] - rim[:, 2] > _LOBED * rim[:, len(_RING) // 2])

    def cut_by_edge(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        rows, cols = self.centers.real, self.centers.imag
        return np.asarray(
            np.min([rows, cols, shape[0] - rows, shape[1] - cols], axis=0) < self.radii
        )


def widen_to_cell(green: Gray, center: complex, radius: float) -> tuple[complex, float]:
    """Widen a disc that may hold only a nucleus to the cell, however pale its cytoplasm."""
    smooth = shapes.blur(green, min(radius / 10, 4))
    nucleus_density = _at(smooth, center + radius * _INSIDE).max()
    depth = shapes.depth(
        shapes.as_mask(smooth > max(MIN_DENSITY, _PALEST_CYTOPLASM * nucleus_density))
    )
    rows, cols = np.ogrid[: depth.shape[0], : depth.shape[1]]
    # Cells that press on it must not add to it, so the wider disc needs glass round it too.
    holding = depth * (np.hypot(rows - center.real, cols - center.imag) <= depth - radius / 2)
    row, col = np.unravel_index(holding.argmax(), depth.shape)
    rim = row + col * 1j + 1.25 * holding[row, col] * _RING
    if holding[row, col] > radius and (_at(depth, rim) == 0).mean() >= 0.5:
        return row + col * 1j, float(holding[row, col])
    return center, float(radius)


def radius_in_a_crowd(density: Gray, center: complex, radius: float) -> float | None:
    """The radius of white cells that lie too close to show their outlines, from their nuclei.

    None unless several lie outside the given disc, since those inside may be one cell's lobes.
    """
    # Nuclei absorb red and green, but hardly any blue. Red cells absorb green and blue.
    dye = purple(density) + density[..., 0] - density[..., 2]
    darkest = np.sort(_at(dye, center + radius * _INSIDE))[len(_INSIDE) * 3 // 4]
    nuclei = Discs.inscribed_in(shapes.as_mask(dye > _NUCLEUS_EDGE * darkest), density)
    if not len(nuclei.radii):
        return None
    typical = weighted_quantile(nuclei.radii, nuclei.weights, 0.7)
    others = (np.abs(nuclei.centers - center) > radius) & (nuclei.radii > typical / 2)
    others &= nuclei.support > _ROUND
    if others.sum() < _CROWD or not radius / _LARGEST_CLUMP < _CELL_OVER_NUCLEUS * typical < radius:
        return None
    return _CELL_OVER_NUCLEUS * typical


def _at(image: NDArray[np.generic], points: NDArray[np.complexfloating]) -> NDArray[np.float32]:
    """The image at points given as row + col·i, held to its edge."""
    pixels = np.rint(points.real).astype(np.intp), np.rint(points.imag).astype(np.intp)
    places = np.ravel_multi_index(pixels, image.shape[:2], mode="clip")
    return np.asarray(image.reshape(-1, *image.shape[2:]).take(places, axis=0), np.float32)
