"""A session's threads, and the way back from them."""

import gc
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import TypeVar

from napari_wbc import heap
from napari_wbc.microscope import Camera, MicroscopeState
from napari_wbc.segmentation.threads import dismiss_helpers
from napari_wbc.types import Frame
from napari_wbc.workflows import status
from napari_wbc.workflows.analysis import Analysis, Result
from napari_wbc.workflows.camera import CameraThread
from napari_wbc.workflows.live import Count, LiveWorker, Newest
from napari_wbc.workflows.origin import Origin
from napari_wbc.workflows.sources import Source

T = TypeVar("T")
Post = Callable[[Callable[[], object]], object]
"""Runs a function on the thread that wants the news."""

# Often enough to tell of a frozen camera within two seconds.
WATCH_S = 0.25
# The next frame has to fetch its pages again, so not often.
TRIM_S = 1.0


class Threads:
    """The camera feeds the live worker; all news goes back through `post`."""

    def __init__(
        self,
        post: Post,
        analysis: Callable[[], Analysis],
        count: Count,
        watch: Callable[[], object],
        on_state: Callable[[MicroscopeState | None], object],
        on_result: Callable[[Result, Origin], object],
        on_failure: Callable[[str], object],
    ) -> None:
        heap.share_between_threads()
        self.closed = False
        self._source: Source | None = None
        self._opened: weakref.WeakSet[Camera] = weakref.WeakSet()
        self.origin = Origin()
        """Of the camera's frames."""
        self._one_by_one = False
        self._post = post
        self._on_state = on_state
        self._on_failure = on_failure
        # Apart, so that a long stack holds up no snap.
        self.stills = ThreadPoolExecutor(1, "napari-wbc stills")
        self.stacks = ThreadPoolExecutor(1, "napari-wbc stacks")
        self.files = ThreadPoolExecutor(1, "napari-wbc files")
        self._results: Newest[tuple[Result, Origin]] = Newest(
            self.post, lambda newest: on_result(*newest)
        )
        self.live = LiveWorker(analysis, count, self._hand_over, self.fail)
        self.camera = CameraThread(self._pass_on, self._tell_state, self.fail)
        # On its own, since the camera and the worker are what may hang.
        self._closing = threading.Event()
        self._watchdog = threading.Thread(
            target=self._watch, args=(watch,), name="napari-wbc watchdog", daemon=True
        )
        self._watchdog.start()

    def use(self, source: Source, camera: Camera) -> None:
        """The camera's thread says what it has opened for the command in hand."""
        if camera not in self._opened:
            self._opened.add(camera)
            gc.collect()  # Any earlier core is in a reference cycle, with its buffer of 250 MB.
            heap.trim()
        self._source = source

    def take(
        self, frame: Frame, origin: Origin, done: Callable[[Result], object]
    ) -> Future[Result]:
        """Count a still frame. `done` is called on the worker's thread."""

        def tell(future: Future[Result]) -> None:
            try:
                done(future.result())
            except Exception as error:
                self.fail(error)

        future = self.live.take(frame, replace(origin, still=True))
        future.add_done_callback(tell)
        return future

    def post(self, receiver: Callable[..., object], *news: object) -> None:
        """News that is still on its way at the close is dropped: its window may be gone."""
        if not self.closed:
            self._post(lambda: self.closed or receiver(*news))

    def fail(self, error: Exception) -> None:
        self.post(self._on_failure, status.sentence(error))

    def run(
        self, thread: ThreadPoolExecutor, work: Callable[[], T], done: Callable[[T], object]
    ) -> Future[None]:
        def task() -> None:
            try:
                self.post(done, work())
            except Exception as error:
                self.fail(error)

        return thread.submit(task)

    def close(self) -> None:
        self.closed = True
        self._closing.set()
        self._watchdog.join()
        self.camera.close()
        self.live.close()
        self.stills.shutdown(cancel_futures=True)
        self.stacks.shutdown(cancel_futures=True)
        self.files.shutdown()
        dismiss_helpers()

    def _pass_on(self, frame: Frame) -> None:
        if self._one_by_one:
            # It waits, so that a thousand files at once do not all sit in memory.
            wait([self.take(frame, self.origin, partial(self._hand_over, origin=self.origin))])
        else:
            self.live.offer(frame, self.origin)

    def _hand_over(self, result: Result, origin: Origin) -> None:
        self._results.put((result, origin))

    def _tell_state(self, state: MicroscopeState | None) -> None:
        if state is not None and self._source is not None:
            self.origin, self._one_by_one = Origin.of(self._source, state), state.stills
        self.post(self._on_state, state)

    def _watch(self, watch: Callable[[], object]) -> None:
        trimmed_s = time.perf_counter()
        while not self._closing.wait(WATCH_S):
            watch()
            if time.perf_counter() - trimmed_s > TRIM_S:
                heap.trim()
                trimmed_s = time.perf_counter()
