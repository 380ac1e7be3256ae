"""Everything that the dock does, without the dock."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from psygnal import Signal

from napari_wbc.microscope import Microscope, MicroscopeState, Simulation
from napari_wbc.segmentation import Template
from napari_wbc.types import RGB, Method
from napari_wbc.workflows import status
from napari_wbc.workflows.analysis import Analysis, Result
from napari_wbc.workflows.camera import Command
from napari_wbc.workflows.sources import Source
from napari_wbc.workflows.stacks import Stack, StackSegmentation
from napari_wbc.workflows.threads import Post, Threads

T = TypeVar("T")


class Session:
    """A source, an analysis, and the threads between them. Only `close` ever waits.

    What happens comes back as signals. `post` is given each piece of news as a function, and
    decides on which thread it runs: by default, the worker's own.
    """

    state_changed = Signal(object)
    """With the `MicroscopeState`, or None while no microscope is open."""
    live_result = Signal(Result)
    snapped = Signal(Result)
    requested = Signal()
    """Something new has been asked for, so the last failure is old news."""
    failed = Signal(str)
    """With one sentence for the user."""

    def __init__(self, source: Source, post: Post = lambda news: news()) -> None:
        self.source = source
        self.analysis = Analysis()
        self.state: MicroscopeState | None = None
        self._post = post
        self._threads: Threads | None = None

    @property
    def live(self) -> bool:
        return self.state is not None and self.state.live

    def rates(self) -> str:
        if self._threads is None:
            return status.rates(0, 0)
        worker = self._threads.live
        return status.rates(worker.camera_rate.per_s(), worker.result_rate.per_s())

    def open(self, source: Source, *, live: bool = False) -> None:
        self.source = source
        self._command(Microscope.start_live if live else Microscope.stop_live)

    def set_live(self, live: bool) -> None:
        if live:
            self._command(Microscope.start_live)
        else:
            self.adjust(Microscope.stop_live)

    def snap(self) -> None:
        threads, analysis = self._request(), self.analysis

        def snap(microscope: Microscope) -> None:
            frame = microscope.snap()
            threads.run(threads.stills, lambda: analysis.segment(frame), self.snapped.emit)

        self._command(snap)

    def adjust(self, command: Command) -> None:
        """Run a command on the microscope, if one is open."""
        self._request().camera.submit_if_open(command)

    def simulate(self, command: Callable[[Simulation], object]) -> None:
        """Run a command on the microscope, if it is the simulated one."""
        self.adjust(lambda microscope: microscope.simulation and command(microscope.simulation))

    def set_method(self, method: Method) -> None:
        self.analysis = replace(self.analysis, method=method)

    def set_template(self, field: Callable[[], RGB] | None, done: Callable[[], object]) -> None:
        """Take the colours from a field, or None for the built-in ones. An unfit field fails."""

        def use(template: Template | None) -> None:
            self.analysis = replace(self.analysis, template=template)
            done()

        self.compute(lambda: Template.from_field(field()) if field else None, use)

    def compute(self, work: Callable[[], T], done: Callable[[T], object]) -> None:
        """Do a short piece of work in the background, in turn with the snaps."""
        threads = self._request()
        threads.run(threads.stills, work, done)

    def segment_stack(
        self,
        stack: Stack,
        progress: Callable[[int], object],
        done: Callable[[StackSegmentation | None], object],
    ) -> Callable[[], None]:
        """Segment every plane, and return a function that cancels.

        `done` is always called: with the planes finished before any cancel or fault, if any were.
        """
        threads, analysis, cancelled = self._request(), self.analysis, threading.Event()

        def work() -> StackSegmentation | None:
            labels = None
            try:
                labels = StackSegmentation(stack)
                for planes_done in labels.run(analysis):
                    threads.post(progress, planes_done)
                    if cancelled.is_set() or threads.closed:
                        break
            except Exception as error:
                threads.fail(error)
            return labels if labels and labels.planes_done else None

        threads.run(threads.stacks, work, done)
        return cancelled.set

    def close(self) -> None:
        """Close the microscope and end every thread. The next request starts them again."""
        threads, self._threads = self._threads, None
        if threads is not None:
            threads.close()
            self._set_state(None)

    def _command(self, command: Command) -> None:
        self._request().camera.submit(self.source, command)

    def _set_state(self, state: MicroscopeState | None) -> None:
        self.state = state
        self.state_changed.emit(state)

    def _deliver(self, result: Result) -> None:
        if self.live:
            self.live_result.emit(result)

    def _request(self) -> Threads:
        self.requested.emit()
        if self._threads is None:
            self._threads = Threads(
                self._post, lambda: self.analysis, self._set_state, self._deliver, self.failed.emit
            )
        return self._threads
