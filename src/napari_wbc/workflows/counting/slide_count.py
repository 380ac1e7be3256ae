"""One slide's count at the microscope."""

import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from napari_wbc.counting.analysis import AnalysisQueue, Typist
from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.counter import Counter
from napari_wbc.counting.observation import Observation
from napari_wbc.io.record import Record
from napari_wbc.types import Frame
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.counting.admission import Admission
from napari_wbc.workflows.counting.cues import Announcer, Cue, Ticker
from napari_wbc.workflows.counting.handover import Handover, Still
from napari_wbc.workflows.counting.review import Review
from napari_wbc.workflows.origin import Origin

# Stills that may be of another slide wait for the answer; each holds tens of megabytes.
MOST_WAITING = 10


class Phase(Enum):
    COUNTING = auto()
    PAUSED = auto()
    COMPLETE = auto()
    """At the target. An undo or a higher target sets it counting again."""
    SIGNED = auto()


class SlideCount:
    """Feeds frames to a counter, and tells `on_cue` what to sound, on the caller's thread."""

    def __init__(
        self,
        record: Record,
        on_cue: Callable[[Cue], object],
        *,
        paused: bool,
        typist: Typist | None = None,
    ) -> None:
        self.record = record
        self.differential = record.differential
        self.review = Review(self.differential)
        self.paused = paused
        self.allow_thick = False
        self.queue = AnalysisQueue(self.differential, typist, background=True)
        self.observation = Observation()
        """The latest."""
        self._on_cue = on_cue
        self._admission = Admission(self.differential)
        self._announcer = Announcer()
        self._ticker = Ticker(self.differential)
        self._counter: Counter | None = None
        self._feeding = threading.RLock()
        self._joined: dict[int, int] = {}
        self._turns = itertools.count()
        self._streaming = False
        self._last_still: tuple[object, ...] = ()
        self._waiting: list[Still] = []
        self._handover = Handover()

    @property
    def phase(self) -> Phase:
        if self.differential.details.signature is not None:
            return Phase.SIGNED
        if self.differential.complete:
            return Phase.COMPLETE
        return Phase.PAUSED if self.paused else Phase.COUNTING

    @property
    def asking(self) -> bool:
        """Whether it waits to hear that this is the same slide."""
        return self.observation.asking and self.phase is Phase.COUNTING

    @property
    def last_cell(self) -> CountedCell | None:
        """The last to join the count, which may have been seen, and turned away, long before."""
        cells = self.differential.cells
        return max(cells, key=lambda cell: (self._joined.get(cell.id, -1), cell.id), default=None)

    def see(self, frame: Frame, result: Result, origin: Origin) -> Result:
        """Count a frame. The result may be an earlier frame's, which differed only by noise."""
        with self._feeding:
            # A record that was opened only for review has nothing to do with the slide in view.
            reviewing = self.paused and self._counter is None
            if self.phase is Phase.SIGNED and self._counter and not origin.still:
                self._counter.is_on_its_slide(frame, result.segmentation)  # for the handover
            if reviewing or self.differential.details.by_hand or self.phase is Phase.SIGNED:
                return result
            # A folder's camera shows each image many times.
            still = result.segmentation, self.phase, self.allow_thick
            if not origin.still or still != self._last_still:
                self._last_still = still if origin.still else ()
                try:
                    self._observe(frame, result, origin)
                except ValueError:
                    if self.differential.details.signature is None:  # or signed this very moment
                        raise
            return replace(result, observation=self.observation, differential=self.differential)

    def same_slide(self) -> None:
        """Answer `asking`. It waits for the frame in hand, so the GUI's thread must not call it."""
        with self._feeding:
            self._admission.same_slide()
            self._handover.end()
            if self._counter is not None:
                self._counter.same_slide()
            self.observation, self._last_still = Observation(), ()
            waiting, self._waiting = self._waiting, []
            for still in waiting:
                self.see(*still)

    def take_over(self, handover: Handover) -> None:
        """Begin where the last count left off."""
        self._handover = handover
        while handover.stills:
            self.see(*handover.stills.pop(0))

    def check_camera(self, *, expected: bool) -> None:
        """Call it a few times a second, saying whether the camera should be running."""
        self._tick()
        self._streaming &= expected
        if self._streaming and self._counter is not None:
            self._counter.paused = self.paused
            if warning := self._counter.check_camera(time.perf_counter()):
                self._tell(warning, still=False)
        elif self.observation.missing_slide and not expected:
            self.observation = Observation()

    def press(self, row: str) -> None:
        """A type key: by hand it counts a cell, and otherwise it retypes the last one."""
        if not self.differential.details.by_hand:
            if cell := self.last_cell:
                self.differential.retype([cell.id], row)
            self._on_cue(Cue.CHANGED if cell else Cue.REFUSED)
        elif self.phase is Phase.COUNTING:
            self._tick((self.differential.add_by_hand(row).id,))
        else:
            self._on_cue(Cue.CHIME if self.phase is Phase.COMPLETE else Cue.REFUSED)

    def undo(self) -> None:
        self._on_cue(Cue.CHANGED if self.differential.undo() else Cue.REFUSED)

    def close(self) -> Handover:
        """Stop counting, and close the record. OSError, and it stays open, if it is not saved."""
        with self._feeding:
            self.paused = True
            # Cells that cannot be analysed keep their first guess, and are queued on reopening.
            with suppress(Exception):
                self.queue.finish()
            self.record.close()
            counter, self._counter = self._counter, None
            return Handover(counter, self._waiting)

    def _observe(self, frame: Frame, result: Result, origin: Origin) -> None:
        counting = self.phase is Phase.COUNTING
        observation = self._admission.objection(result, origin)
        observation = observation or self._handover.objection(frame, result, origin)
        self._streaming = observation is None and not origin.still
        if observation is None:
            self._admission.admit(result, origin)
            counter = self._counter = self._counter or Counter(
                self.differential, live=True, queue=self.queue
            )
            counter.paused, counter.allow_thick = self.paused, self.allow_thick
            observation = counter.see(frame, result.segmentation, still=origin.still)
        if observation.asking and origin.still and counting:
            self._hold((frame, result, origin))
        elif self._waiting:
            message = "Earlier images still wait. Were they of this slide?"
            observation = replace(observation, message=message, asking=True)
        self._tick(observation.counted, still=origin.still)
        if counting:
            self._tell(observation, still=origin.still)
        else:
            self.observation = observation

    def _hold(self, still: Still) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(still)
        else:
            self.differential.add_gap(0.0, "An image came while too many waited.")
            self._on_cue(Cue.MISSING)

    def _tick(self, new_ids: tuple[int, ...] = (), *, still: bool = True) -> None:
        self._joined.update(zip(new_ids, self._turns, strict=False))
        for cue in self._ticker.hear(new_ids, time.perf_counter(), still=still):
            self._on_cue(cue)

    def _tell(self, observation: Observation, *, still: bool) -> None:
        self.observation = observation
        if cue := self._announcer.hear(observation, time.perf_counter(), still=still):
            self._on_cue(cue)
