"""Film a slide along a hand-like track, and score a count against the track's own truth."""

import math
from collections import Counter as Tally
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

import napari_wbc as wbc
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.differential import Differential

TOP_SPEED = 2.0  # fields a second
EXPOSURE_S = 0.008
WEAKER_OBJECTIVE = 0.6
OWED_FRAMES, OWED_BLUR = 3, 0.1
ANSWER_S = 0.7  # until the user says that it is the same slide
_TICK_S = 1 / 210  # both 30 and 7 frames a second fall on it
_NOISE = np.random.default_rng(0).normal(0, 2, (1700, 2200, 3)).round().astype(np.int8)


@dataclass(frozen=True)
class Pose:
    middle: complex
    velocity: complex = 0j
    defocus: float = 0.0  # σ, in red-cell diameters
    zoom: float = 1.0
    lamp: tuple[float, float, float] = (1.0, 1.0, 1.0)

    def blur(self, rbc_px: float) -> float:
        """σ along the move, in red-cell diameters."""
        return math.hypot(self.defocus, abs(self.velocity) * EXPOSURE_S / math.sqrt(12) / rbc_px)


class Hand:
    """Moves in a battlement, with pauses, second looks, refocusing, jumps and changes of optics."""

    def __init__(self, extent: complex, shape: tuple[int, int], seed=0, brisk=False, stops=()):
        """Given `stops`, it jumps to each of them and passes over it, in place of a battlement."""
        self._extent, self._view, self._brisk, self._stops = extent, complex(*shape), brisk, stops
        self._rng = np.random.default_rng(seed)
        self._pose = Pose(self._view * 0.4)

    def poses(self, fps: int) -> Iterator[tuple[float, Pose]]:
        for tick, pose in enumerate(self._hops() if self._stops else self._battlement()):
            if tick % round(1 / fps / _TICK_S) == 0:
                yield tick * _TICK_S, pose

    def _battlement(self) -> Iterator[Pose]:
        rng, view = self._rng, self._view
        rows = math.ceil(max(self._extent.real - 0.8 * view.real, 0) / (0.62 * view.real)) + 1
        # Every kind of event comes early, so that a short film has them all.
        first = self._events()[::-1]
        yield from self._rest(0.2)
        for index, row in enumerate(
            np.linspace(0.4 * view.real, self._extent.real - 0.4 * view.real, rows)
        ):
            ends = 0.4 * view.imag, self._extent.imag - 0.4 * view.imag
            col, end = ends[:: 1 if index % 2 == 0 else -1]
            yield from self._move(complex(row, col))
            while col != end:
                stride = view.imag * (rng.uniform(4, 8) if self._brisk else rng.uniform(0.4, 2.5))
                col = min(col + stride, end) if end > col else max(col - stride, end)
                yield from self._move(complex(row + rng.normal(0, 0.04) * view.real, col))
                yield from self._rest(rng.exponential(0.12))
                yield from first.pop()() if first else self._now_and_then()

    def _hops(self) -> Iterator[Pose]:
        for stop in self._stops:
            middle = stop + self._rng.uniform(-0.3, 0.3) * self._view.real
            yield from self._move(middle - 0.6j * self._view.imag, 40)
            yield from self._rest(0.15)
            yield from self._move(middle + 0.6j * self._view.imag)
            yield from self._now_and_then()

    def _events(self) -> list:
        return [self._go_back, self._refocus, self._jump, self._change_lamp, self._turn_turret]

    def _now_and_then(self) -> Iterator[Pose]:
        if self._rng.random() < 0.2:
            yield from self._events()[self._rng.choice(5, p=[0.4, 0.3, 0.1, 0.1, 0.1])]()

    def _move(self, to: complex, top_speed: float | None = None) -> Iterator[Pose]:
        start, rng = self._pose.middle, self._rng
        way = (to - start) * self._pose.zoom
        fields = math.hypot(way.real / self._view.real, way.imag / self._view.imag)
        speed = top_speed or TOP_SPEED * (1 if self._brisk else rng.uniform(0.6, 1))
        ticks = max(2, round((fields / speed + 0.2) / _TICK_S))
        # A fifth of a second to speed up, and as long to stop.
        ramp = np.minimum(np.arange(1, ticks + 1), np.arange(ticks, 0, -1)).clip(max=0.2 / _TICK_S)
        for step in (to - start) * ramp / ramp.sum():
            middle = self._pose.middle + step
            self._pose = replace(self._pose, middle=middle, velocity=step / _TICK_S)
            yield self._pose
        self._pose = replace(self._pose, velocity=0j)

    def _rest(self, time_s: float) -> Iterator[Pose]:
        yield from [self._pose] * round(time_s / _TICK_S)

    def _aside(self, fields: float) -> complex:
        turn = np.exp(2j * np.pi * self._rng.random()) * fields
        to = self._pose.middle + complex(turn.real * self._view.real, turn.imag * self._view.imag)
        return complex(*np.clip((to.real, to.imag), 0, (self._extent.real, self._extent.imag)))

    def _go_back(self) -> Iterator[Pose]:
        here = self._pose.middle
        yield from self._move(self._aside(self._rng.uniform(0.5, 2)))
        yield from self._rest(0.2)
        yield from self._move(here)

    def _refocus(self) -> Iterator[Pose]:
        depth = self._rng.uniform(0.1, 0.4)
        for share in np.sin(np.linspace(0, np.pi, round(0.8 / _TICK_S))):
            yield replace(self._pose, defocus=depth * share)

    def _jump(self) -> Iterator[Pose]:
        here = self._pose.middle
        yield from self._move(self._aside(self._rng.uniform(3, 6)), 20)
        yield from self._rest(1.0)
        yield from self._move(here + 0.3 * (self._aside(1) - self._pose.middle), 20)
        yield from self._rest(0.5)
        yield from self._move(here)

    def _change_lamp(self) -> Iterator[Pose]:
        level, warmth = self._rng.uniform(0.65, 1), self._rng.uniform(0, 0.15)
        lamp = level, level * (1 - warmth / 2), level * (1 - warmth)
        self._pose = replace(self._pose, lamp=lamp)
        yield from self._rest(0.1)

    def _turn_turret(self) -> Iterator[Pose]:
        for zoom in (WEAKER_OBJECTIVE, 1.0):
            yield from [replace(self._pose, lamp=(0.0, 0.0, 0.0))] * round(0.3 / _TICK_S)
            # No two objectives look at quite the same spot.
            self._pose = replace(self._pose, zoom=zoom, middle=self._aside(0.1))
            yield from self._rest(0.5)
            if zoom != 1:
                yield from self._go_back()


def photograph(slide, pose: Pose, shape: tuple[int, int], rng: np.random.Generator):
    rgb = slide.picture(pose.middle, shape, pose.zoom)
    if pose.defocus > 0.005:
        rgb = cv2.GaussianBlur(rgb, (0, 0), pose.defocus * slide.rbc_px * pose.zoom)
    streak = pose.velocity * EXPOSURE_S * pose.zoom
    if abs(streak) > 2:
        shifts = np.linspace(-0.5, 0.5, min(round(abs(streak) / 2) + 1, 60)) * streak
        reach = math.ceil(abs(streak) / 2) + 1
        framed = cv2.copyMakeBorder(rgb, *(reach,) * 4, cv2.BORDER_REFLECT)
        total = np.zeros(rgb.shape, np.uint16)
        for shift in shifts:
            top, left = reach + round(shift.real), reach + round(shift.imag)
            total += framed[top : top + shape[0], left : left + shape[1]]
        rgb = cv2.convertScaleAbs(total, alpha=1 / len(shifts))
    top, left = rng.integers(100, size=2)
    noise = _NOISE[top : top + shape[0], left : left + shape[1]]
    return cv2.add(cv2.transform(rgb, np.diag(pose.lamp)), noise, dtype=cv2.CV_8U)


@dataclass
class Score:
    owed: int = 0
    counted: int = 0
    twice: int = 0
    confident: int = 0
    false: int = 0
    """Confident counts where no cell is labelled."""
    typed_right: int = 0
    questions: int = 0
    faults: list = field(default_factory=list)
    """(kind, point on the slide) of each error."""


class Take:
    """One count of a film, with the pose of every frame that it was given."""

    def __init__(self, slide, shape: tuple[int, int], *, live: bool):
        self.differential = Differential()
        self.counter = Counter(self.differential, live=live)
        self._slide, self._shape = slide, shape
        self._poses: list[Pose] = []
        self._pose_of_field: dict[int, Pose] = {}
        self._asked_s, self._questions = None, 0
        self.differential.field_seen.connect(self._note_field)

    def see(self, pose: Pose, frame: wbc.Frame, segmentation: wbc.Segmentation) -> None:
        self._poses.append(pose)
        if not self.counter.see(frame, segmentation).asking:
            self._asked_s = None
        elif self._asked_s is None:
            self._asked_s, self._questions = frame.time_s, self._questions + 1
        elif frame.time_s - self._asked_s > ANSWER_S:
            self.counter.same_slide()

    def score(self) -> Score:
        self.counter.queue.finish()
        truth, rbc_px = self._slide.cells(), self._slide.rbc_px
        middles, extents = (np.array([getattr(c, n) for c in truth]) for n in ("middle", "extent"))
        whole_in = np.zeros(len(truth), int)
        for pose in self._poses:
            if pose.blur(rbc_px) < OWED_BLUR and any(pose.lamp):
                room = (complex(*self._shape) / pose.zoom - extents) / 2
                off = middles - pose.middle
                whole_in += (abs(off.real) < room.real) & (abs(off.imag) < room.imag)
        score, hits, unlabeled = Score(questions=self._questions), Tally(), []
        for cell in self.differential.cells:
            pose = self._pose_of_field[cell.view.field.id]
            centered = complex(*cell.view.cell.centroid) - complex(*self._shape) / 2
            point = pose.middle + centered / pose.zoom
            off = middles - point
            distances = np.hypot(off.real / extents.real, off.imag / extents.imag)
            nearest = int(distances.argmin())
            score.confident += not cell.unsure
            if distances[nearest] < 0.5:
                again = nearest in hits
                hits[nearest] += 1
                right = cell.cell_type == truth[nearest].cell_type
                score.typed_right += right and not again and whole_in[nearest] >= OWED_FRAMES
            else:
                again = any(abs(point - other) < 0.5 * rbc_px for other in unlabeled)
                unlabeled.append(point)
                score.false += not cell.unsure
                score.faults += [("false", point)] * (not cell.unsure)
            score.twice += again
            score.faults += [("twice", point)] * again
        for index in np.flatnonzero(whole_in >= OWED_FRAMES).tolist():
            score.owed += 1
            score.counted += index in hits
            score.faults += [("missed", truth[index].middle)] * (index not in hits)
        return score

    def _note_field(self, field_of_view, _) -> None:
        self._pose_of_field[field_of_view.id] = self._poses[-1]


def film(slide, shape: tuple[int, int], rates=(30, 7), seed: int = 0, **track):
    """Count one track at each rate, both as `count` does and live: {(fps, live): Take}."""
    takes = {}
    for fps in rates:
        rng = np.random.default_rng(seed)
        for live in (False, True):
            takes[fps, live] = Take(slide, shape, live=live)
        for time_s, pose in Hand(slide.extent, shape, seed, **track).poses(fps):
            frame = wbc.Frame(photograph(slide, pose, shape, rng), time_s=time_s)
            segmentation = wbc.segment(frame)
            for live in (False, True):
                takes[fps, live].see(pose, frame, segmentation)
    return takes
