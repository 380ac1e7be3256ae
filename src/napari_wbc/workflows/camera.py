"""The one thread that talks to the microscope."""

import atexit
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from napari_wbc.microscope import Microscope, MicroscopeState
from napari_wbc.types import Frame
from napari_wbc.workflows.sources import Source

Command = Callable[[Microscope], object]

# A frame waits half of this to be noticed, and asking costs microseconds.
POLL_S = 0.002
# A device that hangs must not keep the window from closing for ever.
CLOSE_TIMEOUT_S = 15.0


class CameraThread:
    """Runs commands in order and, while live, passes frames on in between.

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
        self._microscope: Microscope | None = None
        self._caption = ""
        self._tasks: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="napari-wbc camera", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def submit(self, source: Source, command: Command) -> None:
        """Run a command on the source's microscope, opening it in place of any other."""
        self._tasks.put(lambda: command(self._open(source)))

    def submit_if_open(self, command: Command) -> None:
        self._tasks.put(lambda: self._microscope and command(self._microscope))

    def close(self) -> None:
        """Finish the commands, close the microscope and end the thread."""
        atexit.unregister(self.close)
        self._tasks.put(self._close_microscope)
        self._tasks.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _run(self) -> None:
        while True:
            live = self._microscope is not None and self._microscope.live
            with suppress(queue.Empty):
                if (task := self._tasks.get(timeout=POLL_S if live else None)) is None:
                    return
                self._attempt(task)
                self._attempt(self._report)
            if not self._attempt(self._pass_frame_on):
                self._attempt(self._report)

    def _attempt(self, task: Callable[[], object]) -> bool:
        try:
            task()
        except Exception as error:
            self._on_error(error)
            return False
        return True

    def _pass_frame_on(self) -> None:
        if self._microscope and (frame := self._microscope.newest_frame()):
            self._on_frame(frame)
            if self._microscope.caption() != self._caption:
                self._report()

    def _report(self) -> None:
        try:
            state = self._microscope.state() if self._microscope else None
        except Exception:
            # A microscope that cannot say how it is set is gone; Live will open it afresh.
            self._on_state(None)
            self._close_microscope()
            raise
        self._caption = state.caption if state else ""
        self._on_state(state)

    def _open(self, source: Source) -> Microscope:
        if self._microscope is None or source != self._source:
            # First, because a camera can be opened only once.
            self._close_microscope()
            self._microscope, self._source = source.open(), source
        return self._microscope

    def _close_microscope(self) -> None:
        microscope, self._microscope = self._microscope, None
        if microscope is not None:
            microscope.close()
