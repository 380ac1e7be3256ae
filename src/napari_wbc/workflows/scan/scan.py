"""The scan itself: move, focus, snap, count."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from napari_wbc.counting.cells import View
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.details import Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.observation import Observation
from napari_wbc.microscope import Camera, MicroscopeError
from napari_wbc.microscope.stage import Position, Stage
from napari_wbc.segmentation import quality, segment
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM
from napari_wbc.types import Frame
from napari_wbc.workflows.jobs import Job, Progress
from napari_wbc.workflows.scan.area import Area, Battlement, step_um
from napari_wbc.workflows.scan.focus import Focus
from napari_wbc.workflows.scan.orientation import find_axes

See = Callable[[Frame], Observation]
"""Segments a still frame, and counts it."""

# So many blurred fields in a row are no accident.
_MAX_BLURRED = 4
# A stage that has been switched off forgets its origin, and then seems to lie far from the area.
_STRAY_UM = 1000.0
# From the smear, a longer move could run an oil objective into the slide's holder.
_MAX_BLIND_MOVE_UM = 10_000.0


@dataclass(frozen=True)
class _Plan:
    optics: object
    track: Battlement
    rbc_diameter_px: float


class Scan:
    """Counts over an area until the differential's target. Nothing moves until `run`.

    To pause, stop taking steps. The next `run` goes on from there, also on a reopened microscope.
    """

    def __init__(self, differential: Differential, see: See, area: Area) -> None:
        self.differential = differential
        self.area = area
        self.fields_done = 0
        self.passed_over = 0
        self.focus: Focus | None = None
        self._see = see
        self._plan: _Plan | None = None

    @classmethod
    def into(cls, differential: Differential, area: Area) -> Self:
        """With the default method, and a counter of its own."""
        counter = Counter(differential)
        return cls(differential, lambda frame: counter.see(frame, segment(frame), still=True), area)

    @property
    def exhausted(self) -> bool:
        return self._plan is not None and self.fields_done >= len(self._plan.track)

    def run(self, camera: Camera) -> Job:
        """The user must have focused on the smear. It stops Live."""
        stage = stage_of(camera)
        camera.stop_live()
        yield Progress("Looking at the first field…")
        self._check_drives(stage)
        plan, blurred = self._prepare(camera, stage), 0
        for position_um in islice(plan.track, self.fields_done, None):
            if self.differential.complete:
                break
            yield self._progress(plan)
            self._check_optics(camera)
            self._check_drives(stage)
            refusal = self._visit(camera, stage, position_um)
            self.fields_done += 1
            self.passed_over += refusal is not None
            blurred = blurred + 1 if refusal is Refusal.BLURRED else 0
            if blurred == _MAX_BLURRED:
                self.fields_done -= blurred
                self.passed_over -= blurred
                raise MicroscopeError("The fields are blurred; focus again, then go on.")
        end = "the target" if self.differential.complete else "the edge of its area"
        yield Progress(f"The scan has reached {end}, after {self.fields_done} fields.", 1)

    def _prepare(self, camera: Camera, stage: Stage) -> _Plan:
        self._check_optics(camera)
        refocused = stage.can_focus and (self.focus is None or self.focus.was_moved(stage))
        if self._plan is not None and not refocused:
            return self._plan
        frame = camera.snap()
        found = segment(frame, method="kmeans")
        if found.rbc_diameter_px is None:
            raise MicroscopeError(f"Focus on the smear before a scan. {found.reason}")
        if self._plan is None:
            if (observation := self._count(frame)).refusal not in (None, Refusal.THICK):
                raise MicroscopeError(observation.message)
            step = step_um(find_axes(camera, stage, found.rbc_diameter_px), frame.rgb.shape)
            self._plan = _Plan(_optics(camera), Battlement(self.area, step), found.rbc_diameter_px)
        # The focus range moves only to a sharp plane. Far out of focus, red cells seem larger and
        # so sharper than they are: their size is that from the start.
        elif quality.blur(frame.rgb, self._plan.rbc_diameter_px) > quality.MAX_BLUR:
            raise MicroscopeError("Focus on the smear before a scan. The field is blurred.")
        if stage.can_focus:
            self.focus = Focus(stage.focus_um(), self._plan.rbc_diameter_px)
        return self._plan

    def _check_drives(self, stage: Stage) -> None:
        if not self.area.holds(stage.position_um(), _STRAY_UM):
            raise MicroscopeError("The stage is no longer in the scan's area; end this scan.")
        if stage.can_focus:
            stage.focus_um()  # A focus drive that cannot be used must stop the stage too.

    def _check_optics(self, camera: Camera) -> None:
        if self._plan is not None and self._plan.optics != _optics(camera):
            raise MicroscopeError("The objective or the camera changed; end this scan.")

    def _visit(self, camera: Camera, stage: Stage, position_um: Position) -> Refusal | None:
        stage.move_to(*position_um)
        if self.focus is None:
            return self._count(camera.snap()).refusal
        frame, sharpest = self.focus.find(camera, stage, position_um)
        refusal = self._count(frame).refusal
        # The top of a heap of cells is not the slide's plane.
        if sharpest and refusal is None:
            self.focus.learn(position_um)
        return refusal

    def _count(self, frame: Frame) -> Observation:
        observation = self._see(frame)
        if observation.asking or observation.missing_slide:
            raise MicroscopeError(f"The scan has paused. {observation.message}")
        return observation

    def _progress(self, plan: _Plan) -> Progress:
        share = self.fields_done / len(plan.track)
        if target := self.differential.details.target:
            share = max(share, self.differential.white_count / target)
        passed = f", {self.passed_over} passed over" if self.passed_over else ""
        return Progress(f"Field {self.fields_done + 1:,} of {len(plan.track):,}{passed}", share)


def stage_of(camera: Camera) -> Stage:
    if camera.stage is None:
        raise MicroscopeError("This microscope has no motorised stage.")
    return camera.stage


def go_back(camera: Camera, view: View, scan: Scan | None = None) -> None:
    """Bring a counted cell to the middle, or into view while the camera's turn is not known.

    The `scan` that found it gives its focus, and vouches for a place that lies far away.
    """
    stage, field, focus = stage_of(camera), view.field, scan.focus if scan else None
    if field.stage_position_um is None:
        raise MicroscopeError("This cell was counted without a stage, so its place is not known.")
    place_um = np.array(field.stage_position_um)
    if camera.setup.orientation is not None:
        down, right = np.subtract(view.cell.centroid, np.divide(camera.shape(), 2))
        pixel_um = field.pixel_size_um or RBC_DIAMETER_UM / field.rbc_diameter_px
        place_um += pixel_um * np.array([right, down]) @ camera.setup.orientation
    here_um = stage.position_um()
    vouched = scan and all(scan.area.holds(at, _STRAY_UM) for at in (here_um, place_um.tolist()))
    if (away_um := math.dist(place_um, here_um)) > _MAX_BLIND_MOVE_UM and not vouched:
        raise MicroscopeError(
            f"This cell lies {away_um / 1000:.0f} mm away, so the stage's origin may have changed;"
            " if it has not, drive nearer first."
        )
    x_um, y_um = place_um.tolist()
    stage.move_to(x_um, y_um)
    # A focus that the user has since taken out of the scan's range is theirs.
    if focus is not None and focus.limits_um[0] <= stage.focus_um() <= focus.limits_um[1]:
        focus.move(stage, focus.expected_um((x_um, y_um)))


def _optics(camera: Camera) -> object:
    return camera.objective, camera.shape()
