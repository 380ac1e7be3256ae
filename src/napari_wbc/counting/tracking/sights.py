"""A frame made ready for counting: its scale, its pattern, and whether it may be counted from."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from napari_wbc.counting.details import Refusal
from napari_wbc.counting.tracking.patterns import SKETCH_RBC_PX, Pattern, sketch_of
from napari_wbc.segmentation import quality
from napari_wbc.segmentation.survey.margins import Box, picture_box
from napari_wbc.types import Frame, Segmentation

# Below this red-cell diameter, in pixels, granules and chromatin are lost: about 30× on a BX51.
MIN_RBC_PX = 18
# Past this blur, in red-cell diameters, dust on the sensor shows better than the cells do.
_MAX_LANDMARK_BLUR = 0.3
# From field to field the red cells' size mostly differs by less than the first factor, and under
# one objective always by less than the second.
_USUAL_SCATTER, _OTHER_OBJECTIVE = 1.1, 1.3
_MISJUDGED = 1.6
_RECENT_FIELDS = 15
# A 100× objective on a usual camera, for frames that come before any smear.
_USUAL_RBC_PX = 70.0


@dataclass(frozen=True, eq=False)
class Sight:
    frame: Frame
    segmentation: Segmentation
    rbc_diameter_px: float
    """Steadier than the segmentation's own."""
    sketch: NDArray[np.uint8]
    pattern: Pattern
    blur: float
    thickness: float

    @property
    def distinct(self) -> bool:
        """Whether its pattern is clear enough to know the place by."""
        is_smear = self.segmentation.reason is None and not self.pattern.faint
        return is_smear and self.blur <= _MAX_LANDMARK_BLUR

    @property
    def misjudged(self) -> bool:
        """Whether it was segmented at a scale so wrong that its outlines mean nothing."""
        seen_px = self.segmentation.rbc_diameter_px or self.rbc_diameter_px
        return _ratio(seen_px, self.rbc_diameter_px) > _MISJUDGED

    @cached_property
    def picture(self) -> Box:
        """The rows and columns of the frame that lie inside any plain margins."""
        rgb = self.frame.rgb
        if self.segmentation.hidden is None:
            return slice(0, rgb.shape[0]), slice(0, rgb.shape[1])
        return picture_box(rgb)

    def shows(self, point: complex, radius_px: float) -> bool:
        """Whether a disc lies inside the frame, and clear of any rim."""
        (rows, cols), hidden = self.frame.rgb.shape[:2], self.segmentation.hidden
        if min(point.real, point.imag, rows - point.real, cols - point.imag) <= radius_px:
            return False
        if hidden is None:
            return True
        zoom = len(hidden) / rows
        row, col, reach = (int(zoom * value) for value in (point.real, point.imag, radius_px))
        return not hidden[row - reach : row + reach + 1, col - reach : col + reach + 1].any()

    def refusal(self, *, allow_thick: bool) -> Refusal | None:
        seen_px = self.segmentation.rbc_diameter_px
        if self.blur > quality.MAX_BLUR and not (self.pattern.faint and seen_px is None):
            return Refusal.BLURRED
        if seen_px is None:
            return Refusal.BLANK
        if self.rbc_diameter_px < MIN_RBC_PX:
            return Refusal.LOW_POWER
        if self.thickness > quality.MAX_THICKNESS and not allow_thick:
            return Refusal.THICK
        return None


class Eye:
    """Looks at frames at a scale that it holds for as long as the objective seems to stay."""

    def __init__(self, steps_px: list[float]) -> None:
        """`steps_px` are the scales of earlier sketches, the latest last."""
        self._steps_px = steps_px
        self._landmark: int | None = None
        self._recent_px: deque[float] = deque(maxlen=_RECENT_FIELDS)

    def look(self, frame: Frame, segmentation: Segmentation) -> Sight:
        seen_px = segmentation.rbc_diameter_px
        if seen_px is not None and not self._steps_px:
            self._steps_px.append(seen_px / SKETCH_RBC_PX)
        step_px = self._steps_px[-1] if self._steps_px else _USUAL_RBC_PX / SKETCH_RBC_PX
        rbc_px = statistics.median(self._recent_px or [step_px * SKETCH_RBC_PX])
        sketch = sketch_of(frame.rgb, step_px, segmentation.hidden)
        return Sight(
            frame,
            segmentation,
            rbc_px,
            sketch,
            Pattern.of(sketch, step_px),
            quality.blur(frame.rgb[quality.within_rim(segmentation)], rbc_px),
            quality.thickness(frame.rgb, segmentation),
        )

    def settle(self, sight: Sight, landmark: int) -> None:
        """Learn the red cells' size from a frame that lies on this landmark."""
        # A long rest on one odd field must not outvote all the fields before it.
        if landmark == self._landmark and len(self._recent_px) == _RECENT_FIELDS:
            return
        if sight.blur <= quality.MAX_BLUR and sight.segmentation.rbc_diameter_px is not None:
            self._landmark = landmark
            self._recent_px.append(sight.segmentation.rbc_diameter_px)
            if len(self._recent_px) > _RECENT_FIELDS // 3:
                self._choose_step()

    def adapt(self, sight: Sight) -> Sight:
        """Look again at a frame that follows on no other: the objective may have changed."""
        if (seen_px := sight.segmentation.rbc_diameter_px) is None:
            return sight
        rgb = sight.frame.rgb[quality.within_rim(sight.segmentation)]
        # Caught in the middle of a jump, its cells could not be known again. Streaks make the red
        # cells seem larger than they are, and themselves shorter.
        if quality.is_streaked(rgb, min(seen_px, math.sqrt(seen_px * sight.rbc_diameter_px))):
            return replace(sight, blur=max(sight.blur, _MAX_LANDMARK_BLUR))
        if self._recent_px and _ratio(seen_px, sight.rbc_diameter_px) < _USUAL_SCATTER:
            return sight
        # Far out of focus, cells melt into blobs that pass for larger cells, a little blurred.
        grew = seen_px > _OTHER_OBJECTIVE * sight.rbc_diameter_px
        if quality.blur(rgb, seen_px) > quality.MAX_BLUR * (0.7 if grew else 1):
            return sight
        self._recent_px.clear()
        self._recent_px.append(seen_px)
        self._choose_step()
        return self.look(sight.frame, sight.segmentation)

    def _choose_step(self) -> None:
        """The very step that was used before makes the same place match best."""
        step_px = statistics.median(self._recent_px) / SKETCH_RBC_PX
        known = (s for s in self._steps_px[::-1] if _ratio(s, step_px) < _OTHER_OBJECTIVE)
        step_px = next(known, step_px)
        self._steps_px = [*(s for s in self._steps_px if s != step_px), step_px]


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)
