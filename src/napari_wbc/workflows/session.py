"""Everything that the dock does, without the dock."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

from psygnal import Signal

from napari_wbc.microscope import Camera, MicroscopeState, Simulation
from napari_wbc.segmentation import Template
from napari_wbc.types import RGB, Frame, Method
from napari_wbc.workflows import status
from napari_wbc.workflows.analysis import Analysis, Result
from napari_wbc.workflows.camera import Command, Report
from napari_wbc.workflows.counting.bench import Bench
from napari_wbc.workflows.images import stack_job
from napari_wbc.workflows.images.stacks import Stack, StackSegmentation
from napari_wbc.workflows.jobs import Job
from napari_wbc.workflows.live import Newest
from napari_wbc.workflows.origin import Origin
from napari_wbc.workflows.scan.scanner import Scanner
from napari_wbc.workflows.sources import Source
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
    """For the live layers: the camera's newest frame, or the newest one given to `take`."""
    snapped = Signal(Result)
    method_changed = Signal()
    requested = Signal()
    """Something new has been asked for, so the last failure is old news."""
    failed = Signal(str)
    """With one sentence for the user."""

    def __init__(self, source: Source, post: Post = lambda news: news()) -> None:
        self.source = source
        self.analysis = Analysis()
        self.state: MicroscopeState | None = None
        self._post = post
        self._live_wanted = False
        self._threads: Threads | None = None
        self._starting = threading.Lock()
        self._stills = Newest(self._post, self._deliver_still)
        self.bench = Bench(self)
        """The count, and the laboratory's settings."""
        self.scanner = Scanner(self)
        self.bench.settings.changed.connect(self._follow_profile)

    @property
    def live(self) -> bool:
        return self.state is not None and self.state.live

    @property
    def simulating(self) -> bool:
        """Whether Live shows the simulated smear."""
        return self.live and self._threads is not None and self._threads.origin.simulated

    @property
    def compiling(self) -> bool:
        """Whether the first frame since installing is waiting for the compiler."""
        return self._threads is not None and self._threads.live.compiling

    def rates(self) -> str:
        if self._threads is None:
            return status.rates(0, 0)
        worker = self._threads.live
        return status.rates(worker.camera_rate.per_s(), worker.result_rate.per_s())

    def open(self, source: Source, *, live: bool = False) -> None:
        self.source, self._live_wanted = source, live
        self._command(lambda camera: camera.start_live() if live else camera.stop_live())

    def set_live(self, live: bool) -> None:
        self._live_wanted = live
        if live:
            self._command(lambda camera: camera.start_live())
        else:
            self.adjust(lambda camera: camera.stop_live())

    def snap(self) -> None:
        """Take a frame to keep. A count that is under way counts it too."""
        threads, source = self._request(), self.source

        def snap(microscope: Camera) -> None:
            frame, origin = microscope.snap(), Origin.of(source, microscope.state())
            threads.take(frame, origin, lambda result: threads.post(self.snapped.emit, result))

        self._command(snap)

    def take(self, frame: Frame, origin: Origin | None = None) -> Future[Result]:
        """Segment, count and show a still frame. Any thread may call it, and none is skipped.

        The result has the count's `observation`. The origin is by default the open microscope.
        """
        threads = self._running()
        return threads.take(frame, origin or threads.origin, self._stills.put)

    def adjust(self, command: Command) -> None:
        """Run a command on the microscope, if one is open."""
        self._request().camera.submit_if_open(command)

    def start_job(
        self, job: Callable[[Camera], Job], report: Report, *, live: bool | None = None
    ) -> None:
        """Run a job in place of any other. `live` says whether it starts or stops Live."""
        threads, source = self._request(), self.source
        self._live_wanted = self._live_wanted if live is None else live

        def begin(camera: Camera) -> Job:
            threads.use(source, camera)
            return job(camera)

        threads.camera.start_job(source, begin, lambda progress: threads.post(report, progress))

    def end_job(self) -> None:
        self._request().camera.end_job()

    def simulate(self, command: Callable[[Simulation], object]) -> None:
        """Run a command on the microscope, if it is the simulated one."""
        self.adjust(lambda microscope: microscope.simulation and command(microscope.simulation))

    def set_method(self, method: Method) -> None:
        self.analysis = replace(self.analysis, method=method)
        self.method_changed.emit()

    def set_template(self, field: Callable[[], RGB] | None, done: Callable[[], object]) -> None:
        """Take the colours from a field, or None for the built-in ones. An unfit field fails."""

        def use(template: Template | None) -> None:
            self.analysis = replace(self.analysis, template=template)
            done()

        self.compute(lambda: Template.from_field(field()) if field else None, use)

    def compute(self, work: Callable[[], T], done: Callable[[T], object]) -> None:
        """Do a short piece of work in the background."""
        threads = self._request()
        threads.run(threads.stills, work, done)

    def store(
        self, work: Callable[[], T], done: Callable[[T], object] = lambda _: None
    ) -> Future[None]:
        """Read or write files in the background, in order. Closing waits for it."""
        threads = self._running()
        return threads.run(threads.files, work, done)

    def attempt(self, action: Callable[[], object]) -> bool:
        """Do something at once. False where it is refused, and `failed` says why."""
        self.requested.emit()
        try:
            action()
        except (ValueError, OSError) as error:
            self.failed.emit(status.sentence(error))
            return False
        return True

    def tell(self, receiver: Callable[..., object], *news: object) -> None:
        """From any thread, pass news to the one that wants it."""
        if (threads := self._threads) is None:
            self._post(lambda: receiver(*news))
        else:
            threads.post(receiver, *news)

    def segment_stack(
        self,
        stack: Stack,
        progress: Callable[[int], object],
        done: Callable[[StackSegmentation | None], object],
    ) -> Callable[[], None]:
        """Segment every plane, and return a function that cancels.

        `done` is always called: with the planes finished before any cancel or fault, if any were.
        """
        return stack_job.start(self._request(), self.analysis, stack, progress, done)

    def close(self) -> None:
        """Close the microscope and the count, and end every thread, until the next request."""
        if self._threads is not None:
            self._threads.close()
            self._threads, self._live_wanted = None, False
            self._set_state(None)
        self.bench.close()

    def _command(self, command: Command) -> None:
        threads, source = self._request(), self.source

        def run(microscope: Camera) -> None:
            threads.use(source, microscope)
            command(microscope)

        threads.camera.submit(source, run)

    def _set_state(self, state: MicroscopeState | None) -> None:
        self.state = state
        self.state_changed.emit(state)

    def _deliver(self, result: Result, origin: Origin) -> None:
        """The last frames of a source may still be in hand when the next one has opened."""
        if self.live and origin.source == self.source:
            self.live_result.emit(result)

    def _deliver_still(self, result: Result) -> None:
        if self._threads is not None:
            self.live_result.emit(result)

    def _request(self) -> Threads:
        self.requested.emit()
        return self._running()

    def _running(self) -> Threads:
        with self._starting:
            if self._threads is None:
                self._threads = Threads(
                    self._post,
                    lambda: self.analysis,
                    self.bench.see,
                    self._watch,
                    self._set_state,
                    self._deliver,
                    self.failed.emit,
                )
            return self._threads

    def _follow_profile(self) -> None:
        if (typist := self.bench.settings.typist) != self.analysis.typist:
            self.analysis = replace(self.analysis, typist=typist)

    def _watch(self) -> None:
        if count := self.bench.count:
            count.check_camera(expected=self._live_wanted)
