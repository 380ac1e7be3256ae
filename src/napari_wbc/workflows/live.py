"""The live worker: the newest frame in, the newest result out, and no queue on either side."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from napari_wbc.types import Frame
from napari_wbc.workflows.analysis import Analysis, Result
from napari_wbc.workflows.noise import Fingerprint
from napari_wbc.workflows.origin import Origin

T = TypeVar("T")
Count = Callable[[Frame, Result, Origin], Result]
"""Is shown each new frame with its result, and adds what it made of them."""

# Long enough for a steady figure, short enough to show a stall.
RATE_WINDOW_S = 2.0
# After installing, the first frame waits for the compiler. A count that began with so old a frame
# would lose its place at the next.
COMPILING_S = 1.0


class Newest(Generic[T]):
    """Hands items to another thread, where each replaces one that has not been taken yet."""

    def __init__(
        self, schedule: Callable[[Callable[[], None]], object], receive: Callable[[T], object]
    ) -> None:
        self._schedule = schedule
        self._receive = receive
        self._waiting: list[T] = []
        self._lock = threading.Lock()

    def put(self, item: T) -> None:
        with self._lock:
            scheduled, self._waiting = bool(self._waiting), [item]
        if not scheduled:
            self._schedule(self._hand_over)

    def _hand_over(self) -> None:
        with self._lock:
            item = self._waiting.pop()
        self._receive(item)


class Rate:
    """How often something has happened of late."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=1000)

    def tick(self) -> None:
        self._times_s.append(time.perf_counter())

    def per_s(self) -> float:
        now_s = time.perf_counter()
        recent = [time_s for time_s in self._times_s.copy() if now_s - time_s < RATE_WINDOW_S]
        return (len(recent) - 1) / (recent[-1] - recent[0]) if len(recent) > 1 else 0.0


class LiveWorker:
    """Segments the newest frame on a thread of its own, which also runs the callbacks.

    A frame that differs only by noise from the last one segmented gets that very result again.
    """

    def __init__(
        self,
        analysis: Callable[[], Analysis],
        count: Count,
        on_result: Callable[[Result, Origin], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        self.camera_rate = Rate()
        self.result_rate = Rate()
        self._analysis = analysis
        self._count = count
        self._on_result = on_result
        self._on_error = on_error
        self._last: tuple[Analysis, Fingerprint, Result] | None = None
        self._last_error: str | None = None
        self._warm = False
        self._first_since_s: float | None = None
        self._thread = ThreadPoolExecutor(1, "napari-wbc live")
        self._frames: Newest[tuple[Frame, Origin]] = Newest(
            self._thread.submit, lambda offered: self._work(*offered)
        )

    @property
    def compiling(self) -> bool:
        since_s = self._first_since_s
        return since_s is not None and time.perf_counter() - since_s > COMPILING_S

    def offer(self, frame: Frame, origin: Origin) -> None:
        """Take a frame, without waiting."""
        self.camera_rate.tick()
        self._frames.put((frame, origin))

    def take(self, frame: Frame, origin: Origin) -> Future[Result]:
        """Segment and count a frame in its turn. Unlike one on offer, it is never dropped."""
        analysis = self._analysis()
        return self._thread.submit(
            lambda: self._count(frame, self._segment(analysis.examine, frame)[0], origin)
        )

    def close(self) -> None:
        self._thread.shutdown()

    def _work(self, frame: Frame, origin: Origin) -> None:
        try:
            result, stale = self._result(frame, origin)
            result = result if stale else self._count(frame, result, origin)
        except Exception as error:
            # Thirty frames a second may fail alike; once is enough to say so.
            if str(error) != self._last_error:
                self._last_error = str(error)
                self._on_error(error)
        else:
            self._last_error = None
            self.result_rate.tick()
            self._on_result(result, origin)

    def _result(self, frame: Frame, origin: Origin) -> tuple[Result, bool]:
        analysis, fingerprint = self._analysis(), Fingerprint.of(frame)
        if (last := self._last) and last[0] is analysis and fingerprint.matches(last[1]):
            return last[2], False
        # The classifier is too slow for every frame of a film; a count runs it once for each cell.
        result, stale = self._segment(analysis.examine if origin.still else analysis.segment, frame)
        self._last = analysis, fingerprint, result
        return result, stale

    def _segment(self, segment: Callable[[Frame], Result], frame: Frame) -> tuple[Result, bool]:
        """Also says whether the frame has waited for the compiler."""
        self._first_since_s = None if self._warm else time.perf_counter()
        try:
            result = segment(frame)
            # A black or blank frame gets no further than the survey.
            self._warm |= not result.segmentation.reason
            return result, self.compiling
        finally:
            self._first_since_s = None
