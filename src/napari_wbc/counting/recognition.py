"""Know a cell again, wherever the track thinks it is, by the red cells round it."""

import cmath
import itertools
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from napari_wbc.counting.cells import VIEW_PX, VIEW_RBC_PX, View
from napari_wbc.counting.places import Link, Transform
from napari_wbc.counting.tracking.matching import Match, refine
from napari_wbc.counting.tracking.patterns import SKETCH_RBC_PX, Pattern
from napari_wbc.segmentation.shapes import Gray, blur

T = TypeVar("T")

# In sketch pixels: the surroundings that are kept, and the points that index them.
_SURROUNDINGS_PX = 8 * SKETCH_RBC_PX
_OFFSETS = np.array([1, 1j]) @ (np.indices((9, 9)).reshape(2, -1) - 4) * SKETCH_RBC_PX / 2
# Another objective's scale is known only roughly, and the index forgives 6%.
_SCALES = 1, 0.89, 1.12, 0.79, 1.26
# A phone held to the eyepiece turns a little between pictures.
_TURNS = [cmath.rect(1, np.radians(degrees)) for degrees in (-8, -4, 4, 8)]
_LIKELY, _CANDIDATES = 0.72, 3
# The cell in the middle makes any two surroundings alike, so they must agree better than fields.
_CONVINCING, _CLOSE, _MIN_CORRELATION = 4.8, 0.8, 0.7
# With few cells round it, the grain of its own chromatin must agree as well.
_SAME_GRAIN = 0.55
_GRAIN_PX, _GRAIN_PLAY_PX = VIEW_RBC_PX // 2, VIEW_RBC_PX // 6


@dataclass(frozen=True, eq=False)
class Surroundings:
    pattern: Pattern
    point: complex
    place: Link
    """Of the frame that `pattern` and `point` belong to."""

    @classmethod
    def of(cls, pattern: Pattern, point: complex, place: Link) -> "Surroundings":
        extent = _SURROUNDINGS_PX * pattern.step_px * (1 + 1j)
        return cls(pattern.cut(point, extent), point, place)


@dataclass(frozen=True)
class Recognition(Generic[T]):
    known: T
    place: Link
    """Where that puts the frame."""


class Memory(Generic[T]):
    """The surroundings of every cell. One product of matrices finds the few worth comparing."""

    def __init__(self) -> None:
        self._rows: dict[T, int] = {}
        self._steps_px: set[float] = set()
        self._entries: list[tuple[T, Surroundings]] = []
        # The samples, their squares, and which are known.
        self._index = np.zeros((3, 64, len(_OFFSETS)), np.float32)

    def remember(self, known: T, surroundings: Surroundings) -> None:
        row = self._rows.setdefault(known, len(self._rows))
        self._entries[row : row + 1] = [(known, surroundings)]
        if row == self._index.shape[1]:
            self._index = np.concatenate([self._index, np.zeros_like(self._index)], axis=1)
        samples = _samples(surroundings.pattern, surroundings.point, [1])[0]
        self._steps_px.add(surroundings.pattern.step_px)
        self._index[:, row] = samples, samples**2, samples != 0

    def forget(self, known: T) -> None:
        self._index[:, self._rows[known]] = 0

    def recall(
        self,
        pattern: Pattern,
        point: complex,
        others: Container[T] = (),
        looks_the_same: Callable[[T], bool] = lambda _: False,
    ) -> Recognition[T] | None:
        """The known cell at this point, which is none of `others`.

        Where the surroundings agree but are too few to convince, `looks_the_same` decides.
        """
        if not self._entries:
            return None
        here = pattern.cut(point, _SURROUNDINGS_PX * pattern.step_px * (1 + 1j))
        # The objective may also be the same as for a cell that was sketched at another step.
        scales = [
            *_SCALES,
            *_TURNS,
            *(step_px / here.step_px for step_px in sorted(self._steps_px)),
        ]
        ours = _samples(here, point, scales)
        samples, squares, known = self._index[:, : len(self._entries)]
        energy = (squares @ (ours != 0).T.astype(np.float32)) * (known @ (ours**2).T)
        scores = samples @ ours.T / np.sqrt(energy + 1e-3)
        best = scores.max(axis=1)
        likely = np.flatnonzero(best > _LIKELY)
        rows = (
            row
            for row in likely[np.argsort(-best[likely])].tolist()
            if self._entries[row][0] not in others
        )
        for row in itertools.islice(rows, _CANDIDATES):
            cell, there = self._entries[row]
            best_scale = scales[scores[row].argmax()]
            scale = there.pattern.step_px / here.step_px / abs(best_scale)
            upright = here.turned(cmath.phase(best_scale), point)
            match = refine(upright, there.pattern, Transform(scale, there.point - scale * point))
            convincing = match.evidence >= _CONVINCING and match.correlation >= _CLOSE
            if _fits(match, point, there) and (convincing or looks_the_same(cell)):
                way = match.transform.then(there.place.transform)
                return Recognition(cell, Link(there.place.landmark, way))
        return None


def same_grain(first: View, second: View) -> bool:
    """Whether the middles of two cells agree in their fine detail, under one objective."""
    ratio = second.field.rbc_diameter_px / first.field.rbc_diameter_px
    ours = _grain(first, 1, _GRAIN_PX + _GRAIN_PLAY_PX)
    theirs = _grain(second, ratio, _GRAIN_PX)
    return bool(cv2.matchTemplate(ours, theirs, cv2.TM_CCOEFF_NORMED).max() >= _SAME_GRAIN)


def _grain(view: View, zoom: float, reach_px: int) -> Gray:
    middle = (VIEW_PX - 1) / 2
    matrix = np.array([[zoom, 0, reach_px - zoom * middle], [0, zoom, reach_px - zoom * middle]])
    green = view.picture[..., 1].astype(np.float32)
    part = np.asarray(cv2.warpAffine(green, matrix, (2 * reach_px,) * 2), np.float32)
    detail = blur(part, 1.2) - blur(part, 3.0)
    # Evened out, so that the outline, which all round cells share, weighs no more than the rest.
    return np.asarray(detail / (blur(np.abs(detail), 3.0) + 0.3), np.float32)


def _fits(match: Match, point: complex, there: Surroundings) -> bool:
    off_px = abs(match.transform(point) - there.point) / there.pattern.step_px
    return match.correlation >= _MIN_CORRELATION and off_px < SKETCH_RBC_PX / 2


def _samples(pattern: Pattern, point: complex, scales: list[complex]) -> Gray:
    """A row for each of the scales, whose phase turns it."""
    if not pattern.values.size:
        return np.zeros((len(scales), len(_OFFSETS)), np.float32)
    middle = (point - pattern.origin) / pattern.step_px
    points = (np.outer(scales, _OFFSETS) + middle).astype(np.complex64)
    rows, cols = points.real.copy(), points.imag.copy()
    return np.asarray(cv2.remap(pattern.smooth, cols, rows, cv2.INTER_LINEAR), np.float32)
