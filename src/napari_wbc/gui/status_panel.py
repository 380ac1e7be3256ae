"""The dock's lines of text."""

from napari.utils.notifications import show_warning
from qtpy.QtCore import QTimer

from napari_wbc.gui import controls
from napari_wbc.microscope import MicroscopeState
from napari_wbc.workflows import status
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.setup.scale import scale_warning

# Figures that change with every frame cannot be read.
REFRESH_MS = 250


class StatusPanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._result: Result | None = None
        self._source = session.source
        self.caption = controls.text()
        self.figures = controls.text()
        """Always two lines, so that the controls below stay put. The other lines come and go."""
        self.remark = controls.text()
        """Why the live layers are empty, or the scale is in doubt."""
        self.report = controls.text()
        """On the last snap or segmented layer."""
        self.problem = controls.text()
        for line in (self.remark, self.problem):
            line.native.setStyleSheet(controls.PROBLEM_STYLE)
        lines = (self.caption, self.remark, self.report, self.problem)
        self.widget = controls.column(*lines)
        for line in lines:
            controls.say(line, "")
        self._timer = QTimer(self.widget.native)
        self._timer.timeout.connect(self._refresh)
        session.state_changed.connect(self._show_state)
        session.live_result.connect(self._take)
        session.failed.connect(self._show_problem)
        session.requested.connect(self._clear_problem)
        self._show_state(None)

    def show_report(self, report: str) -> None:
        controls.say(self.report, report)

    def _show_problem(self, sentence: str) -> None:
        controls.say(self.problem, sentence)
        show_warning(sentence)

    def _clear_problem(self) -> None:
        controls.say(self.problem, "")

    def _take(self, result: Result) -> None:
        self._result = result

    def _show_state(self, state: MicroscopeState | None) -> None:
        controls.say(self.caption, state.caption if state else "")
        if self._source != self._session.source or not self._session.live:
            self._timer.stop()
            self._source, self._result = self._session.source, None
            controls.say(self.remark, "")
        if not self._session.live:
            camera = "Camera stopped" if state else "Camera not open"
            idle, scanning = f"{camera}\nPress Live or Snap", "Scanning\nThe stage moves by itself"
            controls.say(self.figures, scanning if self._session.scanner.running else idle)
        elif not self._timer.isActive():
            self._timer.start(REFRESH_MS)
            watching = "Watching the folder\nWaiting for a new image"
            started = "Camera started\nWaiting for the first frame"
            controls.say(self.figures, watching if state and state.stills else started)

    def _refresh(self) -> None:
        if self._session.compiling:
            controls.say(self.figures, "Getting ready\nThe first time takes ten seconds")
        elif self._result is not None:
            found, state = self._result.segmentation, self._session.state
            counts = status.counts(len(found.cells), found.rbc_count)
            doing = "Watching the folder" if state and state.stills else self._session.rates()
            controls.say(self.figures, f"In view: {counts}\n{doing}")
            controls.say(self.remark, found.reason or scale_warning(self._result, state))
