"""Count each physical cell once, from frames given in order."""

import time
from dataclasses import replace

import numpy as np

from napari_wbc.counting.analysis import AnalysisQueue
from napari_wbc.counting.coverage import TOO_FAST, Coverage
from napari_wbc.counting.details import Refusal
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.doubt import Doubt
from napari_wbc.counting.observation import Observation
from napari_wbc.counting.places import Link, Transform
from napari_wbc.counting.roster import Roster
from napari_wbc.counting.tracking.atlas import Atlas
from napari_wbc.counting.tracking.sights import Eye, Sight
from napari_wbc.counting.tracking.tracker import Tracker
from napari_wbc.segmentation.quality import MAX_BLUR, MAX_THICKNESS
from napari_wbc.types import Frame, Segmentation

_REFUSALS = {
    Refusal.BLURRED: "The field is blurred; slow down, or focus.",
    Refusal.THICK: "The film is too thick here; move to where the red cells barely touch.",
    Refusal.LOW_POWER: "The cells are too small to type; use a 40× objective or a stronger one.",
}
_ASKING = "This may be another slide, so nothing is being counted."
_FROZEN = "The camera has stopped sending new frames, so nothing is being counted."
# Leaves time to notice and to sound the warning within two seconds.
_FROZEN_S = 1.2


class Counter:
    """Adds what it sees to a differential, going on from any cells and landmarks that it has.

    A `live` one watches the camera, and asks before it goes on with what may be another slide.
    """

    def __init__(
        self, differential: Differential, *, live: bool = False, queue: AnalysisQueue | None = None
    ) -> None:
        self.differential = differential
        self.queue = AnalysisQueue(differential) if queue is None else queue
        """A still image's cells are analysed before `see` returns, and a film's wait here."""
        self.paused = False
        """While paused it still follows the slide."""
        self.allow_thick = False
        self._live = live
        with differential.lock:
            atlas = Atlas(differential)
            steps_px = dict.fromkeys(atlas[i].step_px for i in atlas.newest_first())
            self._eye = Eye([*steps_px][::-1])
            self._tracker = Tracker(atlas)
            self._roster = Roster(differential, self._tracker, self.queue)
        self._coverage = Coverage(differential, atlas)
        self._doubt = Doubt(resumed=live and len(atlas) > 0)
        self._sight: Sight | None = None
        self._state: object = None
        self._is_first_glimpse = False
        self._observation = Observation()
        self._frame: Frame | None = None
        self._fresh_s: float | None = None
        """When a film last brought a new picture."""

    def see(self, frame: Frame, segmentation: Segmentation, *, still: bool = False) -> Observation:
        """Take the next frame. Between `still` images, a jump is no gap."""
        now_s = time.perf_counter() if frame.time_s is None else frame.time_s
        before, self._frame = self._frame, frame
        if self._live and not still and before is not None and _is_repeat(frame, before):
            return self.check_camera(now_s) or replace(self._observation, counted=())
        since_s = now_s if self._fresh_s is None else self._fresh_s
        self._fresh_s = None if still else now_s
        if self._sight is not None and self._is_settled(self._sight, segmentation):
            self._doubt.placed(self._sight, now_s)
            return replace(self._observation, counted=())
        self._state = self._settings()
        self._sight, place = self._locate(frame, segmentation, now_s, still=still)
        with self.differential.lock:
            self._observation = self._judge(self._sight, place, since_s, now_s, still=still)
        if still:
            self.queue.finish()
        return self._observation

    def is_on_its_slide(self, frame: Frame, segmentation: Segmentation) -> bool | None:
        """Only follow the slide. False once another may have come; None while it cannot tell."""
        now_s = time.perf_counter() if frame.time_s is None else frame.time_s
        sight, place = self._locate(frame, segmentation, now_s, still=False)
        if place is None and sight.refusal(allow_thick=True) is not None:
            return None
        return place is not None

    def same_slide(self) -> None:
        """The user says that the slide has not changed."""
        self._doubt = Doubt(resumed=False)

    def check_camera(self, now_s: float) -> Observation | None:
        """A warning while the camera is frozen. `now_s` is on the clock of `Frame.time_s`.

        Any thread may call it.
        """
        with self.differential.lock:
            if (fresh_s := self._fresh_s) is None:
                return None
            if not self._is_counting:
                self._fresh_s = now_s
                return None
            if now_s - fresh_s < _FROZEN_S:
                return None
            self._coverage.open_gap(_FROZEN, fresh_s, now_s)
            return Observation(message=_FROZEN, missing_slide=True, asking=self._observation.asking)

    @property
    def _is_counting(self) -> bool:
        signed = self.differential.details.signature is not None
        return not (self.paused or self.differential.complete or signed)

    def _settings(self) -> object:
        return self.paused, self.allow_thick, self.differential.complete

    def _is_settled(self, last: Sight, segmentation: Segmentation) -> bool:
        """Whether this is the last frame over again, with nothing left to do about it."""
        return (
            segmentation is last.segmentation
            and self._tracker.place is not None
            and not (self._is_first_glimpse or last.misjudged)
            and self._state == self._settings()
            and not (self._coverage.in_gap or self._observation.missing_slide)
        )

    def _judge(
        self, sight: Sight, place: Link | None, since_s: float, now_s: float, *, still: bool
    ) -> Observation:
        if self.differential.details.signature is not None:
            return Observation()
        segmentation = sight.segmentation
        refusal = sight.refusal(allow_thick=self.allow_thick)
        asking = self._doubt.raised and refusal is None
        missing = False
        if not self._is_counting or still:
            self._coverage.forget()
        else:
            missing = self._coverage.follow(sight, place, refusal)
        if still and refusal is not None and self._is_counting:
            self._coverage.refuse(refusal)
        if missing:
            self._coverage.open_gap(_ASKING if asking else TOO_FAST, since_s, now_s)
        if not self._is_counting or (place is not None and refusal != Refusal.BLURRED):
            self._coverage.close_gap(now_s)

        counted: tuple[int, ...] = ()
        if place and not (refusal or self.paused or self._expects_better(sight, place, still)):
            counted = self._count(sight, place)
        message = _REFUSALS.get(refusal, segmentation.reason or "") if refusal else ""
        return Observation(
            refusal,
            _ASKING if asking else TOO_FAST if missing else message,
            None if refusal == Refusal.BLANK else sight.blur / MAX_BLUR,
            None if segmentation.reason else sight.thickness / MAX_THICKNESS,
            counted,
            self._roster.marks(sight, place) if place else (),
            place.landmark if place else None,
            missing,
            asking or (self._doubt.raised and self._observation.asking),
        )

    def _locate(
        self, frame: Frame, segmentation: Segmentation, now_s: float, *, still: bool
    ) -> tuple[Sight, Link | None]:
        tracker, sight = self._tracker, self._eye.look(frame, segmentation)
        self._is_first_glimpse = False
        if tracker.follow(sight) is None:
            sight = self._eye.adapt(sight)
            if self._live:
                self._doubt.lost(sight, now_s, still=still)
            is_smear = sight.refusal(allow_thick=True) in (None, Refusal.LOW_POWER)
            if is_smear:
                self._roster.recognize(sight)
            if is_smear and not (tracker.place or tracker.look_around(sight) or self._doubt.raised):
                self._is_first_glimpse = len(tracker.atlas) > 0
                tracker.start_island(sight)
        if tracker.place is not None:
            self._eye.settle(sight, tracker.place.landmark)
            self._doubt.placed(sight, now_s)
        return sight, tracker.place

    def _expects_better(self, sight: Sight, place: Link, still: bool) -> bool:
        """Whether to leave a doubtful frame's cells to another. A still may be the only one."""
        if still:
            is_new_ground = place.transform == Transform()
            return sight.misjudged and not is_new_ground
        # A soft frame that follows on no other may be from the middle of a jump.
        return sight.misjudged or (self._is_first_glimpse and sight.blur > MAX_BLUR / 2)

    def _count(self, sight: Sight, place: Link) -> tuple[int, ...]:
        if sight.thickness > MAX_THICKNESS and not self.differential.details.thick_allowed:
            self.differential.edit(thick_allowed=True)
        return self._roster.enter(sight, place)


def _is_repeat(frame: Frame, before: Frame) -> bool:
    """A working sensor never gives the same pixels twice, unless it is black or saturated."""
    sample = frame.rgb[::16, ::16]
    return np.array_equal(sample, before.rgb[::16, ::16]) and bool(np.ptp(sample))
