"""A session's threads, and the way back from them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from napari_wbc.microscope import MicroscopeState
from napari_wbc.workflows import status
from napari_wbc.workflows.analysis import Analysis, Result
from napari_wbc.workflows.camera import CameraThread
from napari_wbc.workflows.live import LiveWorker, Newest

T = TypeVar("T")
Post = Callable[[Callable[[], object]], object]
"""Runs a function on the thread that wants the news."""


class Threads:
    """The camera feeds the live worker; all news goes back through `post`."""

    def __init__(
        self,
        post: Post,
        analysis: Callable[[], Analysis],
        on_state: Callable[[MicroscopeState | None], object],
        on_result: Callable[[Result], object],
        on_failure: Callable[[str], object],
    ) -> None:
        self.closed = False
        self._post = post
        self._on_failure = on_failure
        # Apart, so that a long stack holds up no snap.
        self.stills = ThreadPoolExecutor(1, "napari-wbc stills")
        self.stacks = ThreadPoolExecutor(1, "napari-wbc stacks")
        self.live = LiveWorker(analysis, Newest(self.post, on_result).put, self.fail)
        self.camera = CameraThread(
            self.live.offer, lambda state: self.post(on_state, state), self.fail
        )

    def post(self, receiver: Callable[..., object], *news: object) -> None:
        """News that is still on its way at the close is dropped: its window may be gone."""
        if not self.closed:
            self._post(lambda: self.closed or receiver(*news))

    def fail(self, error: Exception) -> None:
        self.post(self._on_failure, status.sentence(error))

    def run(
        self, thread: ThreadPoolExecutor, work: Callable[[], T], done: Callable[[T], object]
    ) -> None:
        def task() -> None:
            try:
                self.post(done, work())
            except Exception as error:
                self.fail(error)

        thread.submit(task)

    def close(self) -> None:
        self.closed = True
        self.camera.close()
        self.live.close()
        self.stills.shutdown(cancel_futures=True)
        self.stacks.shutdown(cancel_futures=True)
