"""Candidates for white cells: nuclei, with touching ones split and a cell's lobes joined."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.field import Field
from napari_wbc.segmentation.glass import optical_density
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.stains import nuclear_score

# Lengths are in red-cell diameters, areas in red-cell areas.
RBC_AREA_PX = np.pi / 4 * RBC_PX**2
_MIN_LOBE_AREA = 0.05
# A nucleus this thick is a whole one, as in a lymphocyte. Lobes and bands are thinner.
_WHOLE_RADIUS = 0.36
# Two whole nuclei touch where the bridge between them is this much thinner than both.
_NECK = 0.8
# The lobes of one cell lie this close to each other, and within a circle this wide.
_LOBE_GAP, _LOBES_SPAN = 0.55, 2.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """A patch of nuclear colour that may be one cell's nucleus."""

    points: NDArray[np.float32]
    """(row, col) in the frame of each of its working pixels."""
    score: float
    """The nuclear score that its most purple quarter reaches."""

    @property
    def center(self) -> NDArray[np.float32]:
        return np.asarray((self.points.min(axis=0) + self.points.max(axis=0)) / 2)

    @property
    def area(self) -> float:
        """In red-cell areas."""
        return len(self.points) / RBC_AREA_PX


@dataclass(frozen=True, eq=False)
class _Lobe:
    points: NDArray[np.intp]
    whole: bool


def find_nuclei(field: Field, nuclear: Mask) -> list[Candidate]:
    """Group the working pixels of nuclear colour into candidates, from top to bottom."""
    contours, _ = cv2.findContours(
        shapes.morph(nuclear, cv2.MORPH_OPEN, 3), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    lobes = [lobe for contour in contours[::-1] for lobe in _lobes_in(contour)]
    lobes = [lobe for lobe in lobes if _score(field, lobe.points) > 1]
    return [
        Candidate(field.window.in_frame(points), _score(field, points))
        for points in _join_lobes(lobes)
    ]


def _score(field: Field, points: NDArray[np.intp]) -> float:
    density = optical_density(field.flat[tuple(points.T)][None])[0]
    return float(np.sort(nuclear_score(density, field.census.rbc_density))[len(points) * 3 // 4])


def _lobes_in(contour: cv2.typing.MatLike) -> list[_Lobe]:
    """One patch as a lobe, or as several whole nuclei cut apart by watershed."""
    if cv2.contourArea(contour) < _MIN_LOBE_AREA * RBC_AREA_PX:
        return []
    left, top, width, height = cv2.boundingRect(contour)
    mask = np.zeros((height + 2, width + 2), np.uint8)
    cv2.fillPoly(mask, [contour], 1, offset=(1 - left, 1 - top))
    corner = np.array([top - 1, left - 1])
    depth = shapes.depth(mask)
    centers = _whole_nuclei(depth)
    if len(centers) < 2:
        return [_Lobe(np.argwhere(mask) + corner, bool(centers))]
    markers = np.zeros(mask.shape, np.int32)
    for marker, (row, col) in enumerate(centers, 1):
        cv2.circle(markers, (col, row), int(0.8 * depth[row, col]), marker, cv2.FILLED)
    ids = shapes.watershed(markers, mask)
    return [_Lobe(np.argwhere(ids == i + 1) + corner, True) for i in range(len(centers))]


def _whole_nuclei(depth: shapes.Gray) -> list[tuple[int, int]]:
    """The deep points that a neck, or more than a nucleus's width, parts from every deeper one."""
    found = shapes.peaks(depth, 0.25 * RBC_PX, _WHOLE_RADIUS * RBC_PX)
    kept: list[tuple[int, int]] = []
    for row, col in found[np.argsort(-depth[tuple(found.T)], kind="stable")].tolist():
        near = [other for other in kept if np.hypot(other[0] - row, other[1] - col) < 1.6 * RBC_PX]
        lines = (np.rint(np.linspace((row, col), other, 12)).astype(int) for other in near)
        if all(depth[tuple(line.T)].min() < _NECK * depth[row, col] for line in lines):
            kept.append((row, col))
    return kept


def _join_lobes(lobes: list[_Lobe]) -> list[NDArray[np.intp]]:
    """Join the nearest lobes first, for as long as they still fit in one cell."""
    if not lobes:
        return []
    middles = KDTree([lobe.points.mean(axis=0) for lobe in lobes])
    pairs = middles.query_pairs(_LOBES_SPAN * RBC_PX)
    gaps = sorted((_gap_px(lobes[a], lobes[b]), a, b) for a, b in pairs)
    groups = {index: [index] for index in range(len(lobes))}
    for gap_px, a, b in gaps:
        if gap_px > _LOBE_GAP * RBC_PX or groups[a] is groups[b]:
            continue
        joined = groups[a] + groups[b]
        points = np.concatenate([lobes[index].points for index in joined]).astype(np.float32)
        fits = 2 * cv2.minEnclosingCircle(points)[1] <= _LOBES_SPAN * RBC_PX
        if fits and sum(lobes[index].whole for index in joined) < 2:
            groups.update(dict.fromkeys(joined, joined))
    return [
        np.concatenate([lobes[index].points for index in group])
        for first, group in groups.items()
        if first == min(group)
    ]


def _gap_px(a: _Lobe, b: _Lobe) -> float:
    return float(KDTree(a.points).query(b.points)[0].min())
