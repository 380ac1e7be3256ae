"""Focusing on each field, never far from where the user focused."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_wbc.microscope import Camera, MicroscopeError
from napari_wbc.microscope.flat_field import is_empty
from napari_wbc.microscope.stage import Position, Stage
from napari_wbc.segmentation.sharpness import blur_px
from napari_wbc.types import RGB, Frame

RANGE_UM = 15.0
"""To either side. An oil objective is about 100 µm from the glass, or more."""
MAX_FRAMES = 8

# About twice the depth of field at 100x: a clear change of blur, with the cells still in view.
_STEP_UM = 1.0
# A better focus nearer than this to the last frame's is not worth another.
_CLOSE_UM = 0.15
# More than the play of a motor on the fine focus.
_BACKLASH_UM = 2.0
# A slide bends, so its plane is fitted to the nearest fields only.
_NEAREST = 24
# In mm. Fields that lie closer together than this say little about the tilt.
_BASELINE_MM = 0.05
# A red cell's diameter in the picture whose blur is measured. Shrinking averages the noise away.
_RBC_PX = 20


@dataclass(frozen=True)
class _Try:
    focus_um: float
    frame: Frame
    variance: float
    """Of the blur. Near the sharp plane, it is a parabola in the focus."""


class Focus:
    """It learns the slide's plane as it goes. Every move lies within `limits_um`."""

    def __init__(self, focused_um: float, rbc_diameter_px: float) -> None:
        self.limits_um = focused_um - RANGE_UM, focused_um + RANGE_UM
        self._focused_um = self._left_at_um = focused_um
        self._rbc_diameter_px = rbc_diameter_px
        self._sharp: list[tuple[float, float, float]] = []

    def learn(self, position_um: Position) -> None:
        """The slide is sharp here, at the focus last set."""
        self._sharp.append((*position_um, self._left_at_um))

    def was_moved(self, stage: Stage) -> bool:
        """Whether someone else has focused since. Only they may shift the range."""
        return abs(stage.focus_um() - self._left_at_um) > _STEP_UM / 2

    def expected_um(self, position_um: Position) -> float:
        if not self._sharp:
            return self._focused_um
        known = np.array(self._sharp)
        away_mm = (known[:, :2] - position_um) / 1000
        near = np.argsort(np.hypot(*away_mm.T))[:_NEAREST]
        terms = np.column_stack([np.ones(len(near)), away_mm[near]])
        ridge = np.diag([0, _BASELINE_MM**2, _BASELINE_MM**2])
        plane = np.linalg.solve(terms.T @ terms + ridge, terms.T @ known[near, 2])
        return self._within(plane[0])

    def move(self, stage: Stage, focus_um: float) -> float:
        """It always arrives from below, so that backlash shifts every focus alike."""
        focus_um = self._within(focus_um)
        if focus_um < stage.focus_um() + _STEP_UM / 2:
            self._set(stage, focus_um - _BACKLASH_UM)
        self._set(stage, focus_um)
        return focus_um

    def find(self, camera: Camera, stage: Stage, position_um: Position) -> tuple[Frame, bool]:
        """The sharpest frame, at which the focus is left, and whether it was a true best.

        Raises MicroscopeError where the sharp plane is out of range.
        """

        def attempt(focus_um: float) -> _Try:
            focus_um, frame = self.move(stage, focus_um), camera.snap()
            return _Try(focus_um, frame, self._blur_px(frame.rgb) ** 2)

        tries = [attempt(self.expected_um(position_um))]
        if is_empty(tries[0].frame.rgb):
            return tries[0].frame, False
        while len(tries) < MAX_FRAMES and (next_um := self._next(tries)) is not None:
            tries.append(attempt(next_um))
        best = min(tries, key=lambda tried: tried.variance)
        if best is not tries[-1]:
            self.move(stage, best.focus_um)
        if best.focus_um in self.limits_um:
            raise MicroscopeError(
                f"The slide is more than {RANGE_UM:g} µm from where you focused; focus again, then"
                " go on."
            )
        tried_um = [tried.focus_um for tried in tries]
        return best.frame, min(tried_um) < best.focus_um < max(tried_um)

    def _next(self, tries: list[_Try]) -> float | None:
        """Go downhill in growing steps, then to the foot of the parabola round the best."""
        ordered = sorted(tries, key=lambda tried: tried.focus_um)
        best = min(range(len(ordered)), key=lambda index: ordered[index].variance)
        if 0 < best < len(ordered) - 1:
            three = ordered[best - 1 : best + 2]
            offsets_um = [tried.focus_um - three[1].focus_um for tried in three]
            bend, slope, _ = np.polyfit(offsets_um, [tried.variance for tried in three], 2)
            next_um = three[1].focus_um - (slope / (2 * bend) if bend > 0 else 0)
        else:
            up = best > 0 or (len(tries) == 1 and tries[0].focus_um < self.limits_um[1] - _STEP_UM)
            step_um = math.copysign(_STEP_UM * max(1, len(tries) - 1), up - 0.5)
            next_um = self._within(ordered[best].focus_um + step_um)
        return next_um if all(abs(next_um - t.focus_um) > _CLOSE_UM for t in tries) else None

    def _blur_px(self, rgb: RGB) -> float:
        """With no floor, unlike the counter's figure, which is 0 for all that is nearly sharp."""
        zoom = min(1, _RBC_PX / self._rbc_diameter_px)
        small = cv2.resize(rgb[..., 1], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        green = np.asarray(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1), np.float32)
        return blur_px(green, np.ones(green.shape, np.uint8))

    def _set(self, stage: Stage, focus_um: float) -> None:
        self._left_at_um = self._within(focus_um)
        stage.set_focus(self._left_at_um)

    def _within(self, focus_um: float) -> float:
        return float(np.clip(focus_um, *self.limits_um))
