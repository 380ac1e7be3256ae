"""Candidates for white cells: nuclei, with touching ones split and a cell's lobes joined."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.stains import nuclear_score, purple
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX as RBC_AREA_PX
from napari_wbc.segmentation.survey.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.glass import optical_density

# Lengths are in red-cell diameters, areas in red-cell areas.
_MIN_LOBE_AREA, _MIN_AREA = 0.05, 0.25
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
    area: float
    """Of its dark part, without halo or cytoplasm, in red-cell areas."""

    @classmethod
    def at(cls, field: Field, pixels: NDArray[np.intp]) -> Self:
        """From (row, col) in the working image."""
        density = optical_density(field.flat[pixels[:, 0], pixels[:, 1]][None])[0]
        scores, purples = nuclear_score(density, field.census.rbc_density), purple(density)
        dark = purples > 0.6 * np.sort(purples)[len(pixels) * 9 // 10]
        score = float(np.sort(scores)[len(pixels) * 3 // 4])
        return cls(field.window.in_frame(pixels), score, np.count_nonzero(dark) / RBC_AREA_PX)

    @property
    def center(self) -> NDArray[np.float32]:
        return np.asarray((self.points.min(axis=0) + self.points.max(axis=0)) / 2)


@dataclass(frozen=True, eq=False)
class _Lobe:
    pixels: NDArray[np.intp]
    whole: bool


def find_nuclei(field: Field, nuclear: Mask, corner: Sequence[int] = (0, 0)) -> list[Candidate]:
    """Group the working pixels of nuclear colour into candidates, from top to bottom.

    `nuclear` may be a part of the working image that starts at `corner`.
    """
    nuclear = shapes.morph(nuclear, cv2.MORPH_OPEN, 3)
    contours, tree = cv2.findContours(nuclear, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = [contour for i, contour in enumerate(contours) if tree[0, i, 3] < 0]
    lobes = [lobe for contour in outer[::-1] for lobe in _lobes_in(contour, nuclear)]
    groups = (pixels for pixels in _join_lobes(lobes) if len(pixels) >= _MIN_AREA * RBC_AREA_PX)
    candidates = (Candidate.at(field, pixels + corner) for pixels in groups)
    return [candidate for candidate in candidates if candidate.score > 1]


def _lobes_in(contour: cv2.typing.MatLike, nuclear: Mask) -> list[_Lobe]:
    """One patch as a lobe, or as several whole nuclei cut apart by watershed."""
    area_px = cv2.contourArea(contour)
    if area_px < _MIN_LOBE_AREA * RBC_AREA_PX:
        return []
    left, top, width, height = cv2.boundingRect(contour)
    mask = np.zeros((height + 2, width + 2), np.uint8)
    cv2.fillPoly(mask, [contour], 1, offset=(1 - left, 1 - top))
    mask[1:-1, 1:-1] &= nuclear[top : top + height, left : left + width]
    corner = top - 1, left - 1
    centers, depth = [], None
    if area_px > np.pi * (_WHOLE_RADIUS * RBC_PX - 1) ** 2:
        depth = shapes.depth(shapes.fill_holes(mask, _MIN_AREA * RBC_AREA_PX))
        centers = _whole_nuclei(depth) if area_px > RBC_AREA_PX else []
    if depth is None or len(centers) < 2:
        whole = depth is not None and depth.max() >= _WHOLE_RADIUS * RBC_PX
        return [_Lobe(shapes.pixels_of(mask) + corner, whole)]
    places = np.array(centers)
    markers = shapes.discs((height + 2, width + 2), places, 0.8 * depth[tuple(places.T)])
    ids, pixels = shapes.watershed(markers, mask), shapes.pixels_of(mask)
    parts = (pixels[ids[mask > 0] == marker + 1] for marker in range(len(centers)))
    return [_Lobe(part + corner, True) for part in parts if len(part)]


def _whole_nuclei(depth: shapes.Gray) -> list[tuple[int, int]]:
    """The deep points that a neck, or more than a nucleus's width, parts from every deeper one."""
    found = shapes.peaks(depth, 0.25 * RBC_PX, _WHOLE_RADIUS * RBC_PX)
    kept: list[tuple[int, int]] = []
    for row, col in found[np.argsort(-depth[tuple(found.T)], kind="stable")].tolist():
        near = [other for other in kept if math.dist(other, (row, col)) < 1.6 * RBC_PX]
        lines = (np.rint(np.linspace((row, col), other, 12)).astype(int) for other in near)
        if all(depth[tuple(line.T)].min() < _NECK * depth[row, col] for line in lines):
            kept.append((row, col))
    return kept


def _join_lobes(lobes: list[_Lobe]) -> list[NDArray[np.intp]]:
    """Join the nearest lobes first, for as long as they still fit in one cell."""
    groups = {index: [index] for index in range(len(lobes))}
    for gap_px, a, b in sorted((_gap_px(lobes[a], lobes[b]), a, b) for a, b in _near_pairs(lobes)):
        if gap_px > _LOBE_GAP * RBC_PX or groups[a] is groups[b]:
            continue
        joined = groups[a] + groups[b]
        points = np.concatenate([lobes[index].pixels for index in joined]).astype(
            np.float32, order="C"
        )
        fits = 2 * cv2.minEnclosingCircle(points)[1] <= _LOBES_SPAN * RBC_PX
        if fits and sum(lobes[index].whole for index in joined) < 2:
            groups.update(dict.fromkeys(joined, joined))
    return [
        np.concatenate([lobes[index].pixels for index in group])
        for first, group in groups.items()
        if first == min(group)
    ]


def _near_pairs(lobes: list[_Lobe]) -> Iterator[tuple[int, int]]:
    """The pairs that could lie in one cell."""
    places = np.array([complex(*lobe.pixels[0]) for lobe in lobes])
    for a, lobe in enumerate(lobes):
        for b in np.flatnonzero(np.abs(places[:a] - places[a]) <= _LOBES_SPAN * RBC_PX).tolist():
            if not (lobe.whole and lobes[b].whole):
                yield b, a


def _gap_px(a: _Lobe, b: _Lobe) -> float:
    ours, theirs = (lobe.pixels.astype(np.float32, order="C") for lobe in (a, b))
    return float(cv2.batchDistance(ours, theirs, cv2.CV_32F, normType=cv2.NORM_L2, K=1)[0].min())
