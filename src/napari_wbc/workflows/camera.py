"""The one thread that talks to the microscope."""

import atexit
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from napari_wbc.microscope import Camera, DeviceError, MicroscopeError, MicroscopeState
from napari_wbc.types import Frame
from napari_wbc.workflows import sources
from napari_wbc.workflows.jobs import Job, Progress
from napari_wbc.workflows.sources import Source

Command = Callable[[Camera], object]
Report = Callable[[Progress | None], object]
"""Hears of each step of a job, and then of None when it has ended, for whatever reason."""

# A frame waits half of this to be noticed, and asking costs microseconds.
POLL_S = 0.002
STILLS_POLL_S = 0.05
# A device that hangs must not keep the window from closing for ever.
CLOSE_TIMEOUT_S = 15.0


class CameraThread:
    """Runs commands in order. In between, it takes a job's next step, or passes a live frame on.

    The callbacks run on this thread. The state is None while no microscope is open.
    """

    def __init__(
        self,
        on_frame: Callable[[Frame], object],
        on_state: Callable[[MicroscopeState | None], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        self._on_frame = on_frame
        self._on_state = on_state
        self._on_error = on_error
        self._source: Source | None = None
        self._camera: Camera | None = None
        self._starting = self._failed = False
        self._job: tuple[Job, Report] | None = None
        self._reported: Progress | None = None
        self._shown: object = None
        self._tasks: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="napari-wbc camera", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def submit(self, source: Source, command: Command) -> None:
        """Run a command on the source, opening it in place of any other, or after a failure."""
        self._tasks.put(lambda: command(self._open(source)))

    def submit_if_open(self, command: Command) -> None:
        self._tasks.put(lambda: self._camera and command(self._camera))

    def start_job(self, source: Source, begin: Callable[[Camera], Job], report: Report) -> None:
        """It takes the place of any other job."""

        def start() -> None:
            self._end_job()
            try:
                self._job = begin(self._open(source)), report
            except Exception:
                report(None)
                raise

        self._tasks.put(start)

    def end_job(self) -> None:
        self._tasks.put(self._end_job)

    def close(self) -> None:
        """Finish the commands, close the microscope and end the thread."""
        atexit.unregister(self.close)
        self._tasks.put(self._close_camera)
        self._tasks.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _run(self) -> None:
        while True:
            with suppress(queue.Empty):
                if (task := self._tasks.get(timeout=self._patience_s())) is None:
                    return
                self._attempt(task)
                self._attempt(self._report)
                # Commands come first, so that nothing moves after Stop has been pressed.
                if self._job:
                    continue
            self._attempt(self._step_job if self._job else self._pass_frame_on)
            self._attempt(self._report_if_changed)

    def _patience_s(self) -> float | None:
        if self._job:
            return 0
        if self._camera is None or not self._camera.live:
            return None
        return STILLS_POLL_S if self._camera.stills else POLL_S

    def _attempt(self, task: Callable[[], object]) -> None:
        try:
            task()
        except Exception as error:
            if isinstance(error, DeviceError) and self._camera is not None:
                self._failed = True
                self._camera.notices.clear()  # They are the first signs of the same fault.
            self._survive()
            self._on_error(error)
        while self._camera is not None and self._camera.notices:
            self._on_error(MicroscopeError(self._camera.notices.popleft()))

    def _pass_frame_on(self) -> None:
        if self._camera and (frame := self._camera.newest_frame()):
            self._on_frame(frame)

    def _step_job(self) -> None:
        assert self._job is not None
        (job, report), progress = self._job, None
        try:
            progress = next(job, None)
        finally:
            if progress is None:
                self._end_job()
        if progress is not None:
            if progress.frame:
                self._on_frame(progress.frame)
            if progress != self._reported:
                self._reported = progress
                report(progress)

    def _end_job(self) -> None:
        job, self._job = self._job, None
        if job is not None:
            job[1](None)
            self._reported = self._shown = None

    def _glance(self) -> object:
        """What may change with no command, and costs nothing to ask."""
        camera = self._camera
        if camera is None:
            return None
        shape = camera.uncorrected is not None and camera.uncorrected.shape
        return camera.live, camera.caption(), camera.setup, shape

    def _report_if_changed(self) -> None:
        if self._camera is not None and self._camera.uncorrected is not None:
            self._survive()
        if self._glance() != self._shown:
            self._report()

    def _report(self) -> None:
        try:
            state = self._camera.state() if self._camera else None
            self._shown = self._glance()
        except Exception:
            # A microscope that cannot say how it is set is gone; Live will open it afresh.
            already_told, self._failed, self._shown = self._failed, True, None
            self._on_state(None)
            self._close_camera()
            if not already_told:
                raise
        else:
            self._on_state(state)

    def _open(self, source: Source) -> Camera:
        if self._camera is None or self._failed or source != self._source:
            # First, because a camera can be opened only once.
            self._close_camera()
            self._source, self._starting = source, isinstance(source, sources.Configuration)
            sources.remember(source, starting=self._starting)
            self._camera = source.open()
        return self._camera

    def _survive(self) -> None:
        """The source has given a frame, failed or closed, and the program is still there."""
        if self._starting and self._source is not None:
            self._starting = False
            sources.remember(self._source, starting=False)

    def _close_camera(self) -> None:
        self._end_job()
        (camera, self._camera), (failed, self._failed) = (self._camera, None), (self._failed, False)
        if camera is not None:
            # A device whose cable is out cannot even be closed, and its fault has been told.
            with suppress(*([Exception] if failed else [])):
                camera.close()
        self._survive()
