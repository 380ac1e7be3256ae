"""Candidates for white cells: nuclei, with touching ones split and a cell's lobes joined."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.cells.atypical import pale_nuclei, pyknotic_nuclei
from napari_wbc.segmentation.cells.patches import Lobe, find_patches, lobes_in, without_cytoplasm
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.stains import nuclear_score, purple
from napari_wbc.segmentation.survey.field import WORKING_RBC_AREA_PX as RBC_AREA_PX
from napari_wbc.segmentation.survey.field import WORKING_RBC_PX as RBC_PX
from napari_wbc.segmentation.survey.field import Field

# Lengths are in red-cell diameters, areas in red-cell areas.
_MIN_AREA = 0.25
# A candidate this large and this purple is a nucleus, and not a darker part of a pale one.
_CLEAR_AREA, _CLEAR_SCORE = 0.3, 1.5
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
    pyknotic: bool = False
    """True for a round, nearly black spot in cytoplasm, which may be a nucleus however small."""

    @classmethod
    def at(cls, field: Field, pixels: NDArray[np.intp]) -> Self:
        """From (row, col) in the working image."""
        density = field.density_at(pixels)
        scores, purples = nuclear_score(density, field.census.rbc_density), purple(density)
        dark = purples > 0.6 * np.sort(purples)[len(pixels) * 9 // 10]
        score = float(np.sort(scores)[len(pixels) * 3 // 4])
        return cls(field.window.in_frame(pixels), score, np.count_nonzero(dark) / RBC_AREA_PX)

    @cached_property
    def center(self) -> NDArray[np.float32]:
        return np.asarray((self.points.min(axis=0) + self.points.max(axis=0)) / 2)


def find_nuclei(
    field: Field, nuclear: Mask, corner: Sequence[int] | None = None
) -> list[Candidate]:
    """Group the working pixels of nuclear colour into candidates, from top to bottom.

    `nuclear` may be a part of the working image that starts at `corner`. If it is all of it, the
    pale and the black nuclei that it lacks are added.
    """
    if corner is not None:
        return _group(field, nuclear, corner)
    found = _group(field, nuclear, (0, 0))
    taken = np.zeros_like(nuclear)
    for candidate in found:
        if candidate.area >= _CLEAR_AREA and candidate.score >= _CLEAR_SCORE:
            taken[tuple(field.window.locate(candidate.points).T)] = 1
    added = np.zeros_like(nuclear)
    atypical = []
    for pixels in pyknotic_nuclei(field, taken):
        added[tuple(pixels.T)] = 1
        atypical.append(replace(_whole(field, pixels), pyknotic=True))
    for pixels in pale_nuclei(field, taken | added):
        added[tuple(pixels.T)] = 1
        atypical.append(_whole(field, pixels))
    if not atypical:
        return found
    kept = (c for c in found if added[tuple(field.window.locate(c.points).T)].mean() < 0.5)
    return sorted([*kept, *atypical], key=lambda candidate: candidate.points[:, 0].min())


def _whole(field: Field, pixels: NDArray[np.intp]) -> Candidate:
    return replace(Candidate.at(field, pixels), area=len(pixels) / RBC_AREA_PX)


def _group(field: Field, nuclear: Mask, corner: Sequence[int]) -> list[Candidate]:
    lobes = []
    for patch in find_patches(nuclear, np.asarray(corner)):
        bare = without_cytoplasm(field, patch) if patch.is_crowd else ()
        crowd = [lobe for part in bare for lobe in lobes_in(part)]
        lobes += crowd if len(crowd) > 1 and len(_join_lobes(crowd)) > 1 else lobes_in(patch)
    candidates = (Candidate.at(field, pixels) for pixels in _join_lobes(lobes))
    return [candidate for candidate in candidates if candidate.score > 1]


def _join_lobes(lobes: list[Lobe]) -> list[NDArray[np.intp]]:
    """Join the nearest lobes first, for as long as they still fit in one cell."""
    groups = {index: [index] for index in range(len(lobes))}
    for gap_px, a, b in sorted(
        (_gap_px(lobes[a].pixels, lobes[b].pixels), a, b) for a, b in _near_pairs(lobes)
    ):
        if gap_px > _LOBE_GAP * RBC_PX or groups[a] is groups[b]:
            continue
        joined = groups[a] + groups[b]
        points = np.concatenate([lobes[index].pixels for index in joined]).astype(
            np.float32, order="C"
        )
        fits = 2 * cv2.minEnclosingCircle(points)[1] <= _LOBES_SPAN * RBC_PX
        if fits and sum(lobes[index].whole for index in joined) < 2:
            groups.update(dict.fromkeys(joined, joined))
    nuclei = (
        np.concatenate([lobes[index].pixels for index in group])
        for first, group in groups.items()
        if first == min(group)
    )
    return [pixels for pixels in nuclei if len(pixels) >= _MIN_AREA * RBC_AREA_PX]


def _near_pairs(lobes: list[Lobe]) -> Iterator[tuple[int, int]]:
    """The pairs that could lie in one cell."""
    places = np.array([complex(*lobe.pixels[0]) for lobe in lobes])
    for a, lobe in enumerate(lobes):
        for b in np.flatnonzero(np.abs(places[:a] - places[a]) <= _LOBES_SPAN * RBC_PX).tolist():
            if not (lobe.whole and lobes[b].whole):
                yield b, a


@compiled
def _gap_px(ours: NDArray[np.intp], theirs: NDArray[np.intp]) -> float:
    least = 2**62
    for row, col in ours:
        for index in range(len(theirs)):
            least = min(least, (theirs[index, 0] - row) ** 2 + (theirs[index, 1] - col) ** 2)
    return math.sqrt(least)
