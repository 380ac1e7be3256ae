"""The scan's controls, which show only with a motorised stage."""

from collections.abc import Callable

from qtpy.QtWidgets import QProgressBar

from napari_wbc.gui import controls
from napari_wbc.microscope import MicroscopeState
from napari_wbc.workflows.scan.area import MAX_SIDE_UM
from napari_wbc.workflows.scan.focus import RANGE_UM
from napari_wbc.workflows.scan.scanner import DEFAULT_SIZE_UM
from napari_wbc.workflows.session import Session

MARK, UNMARK = "Mark the far corner here", "Forget the marked corner"
READY = (
    "Focus on the monolayer, then press Scan. The stage moves by itself, and the focus by up to"
    f" {RANGE_UM:g} µm."
)
# napari's own has so much padding that a thin bar shows nothing.
BAR_STYLE = """
QProgressBar { border: none; background: rgba(128, 128, 128, 50); padding: 0; }
QProgressBar::chunk { background: #3d8fd9; }
"""


class ScanPanel:
    def __init__(self, session: Session, start_count: Callable[[], object]) -> None:
        self._session, self._scanner, self._start_count = session, session.scanner, start_count
        self.width, self.height = (
            controls.number("", f"From here, in the stage's {axis}; may be negative", lambda _: 0)
            for axis in "xy"
        )
        most_mm = MAX_SIDE_UM / 1000
        for side, size_um in zip((self.width, self.height), DEFAULT_SIZE_UM, strict=True):
            controls.show_number(side, size_um / 1000, (-most_mm, most_mm))
            side.step = 0.5
        self.corner = controls.button(
            MARK, "Then drive back to where the scan is to begin, and focus", self._toggle_corner
        )
        self.scan = controls.button("Scan", "Start, pause or go on", self._toggle_scan)
        self.stop = controls.button("End scan", "The count keeps its cells", self._scanner.stop)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(4)
        self.bar.setStyleSheet(BAR_STYLE)
        self.text = controls.text()
        self._size_row = controls.beside(self.width, self.height, label="Area, mm")
        panel = controls.above(
            self._size_row, self.corner, controls.beside(self.scan, self.stop), self.bar, self.text
        )
        self.section = controls.Section("Scan with the stage", panel, expanded=False)
        self.section.hide()
        session.state_changed.connect(self._follow_state)
        self._scanner.changed.connect(self._show)
        session.bench.opened.connect(self._keep_in_view)
        self._show()

    def _follow_state(self, state: MicroscopeState | None) -> None:
        """A microscope that has just failed keeps its scan in view, to go on with."""
        if state is not None:
            self.section.setVisible(state.motorized)

    def _keep_in_view(self) -> None:
        """A new count's tally would push Pause scan off a small screen."""
        if self._scanner.running:
            self.section.scroll_into_view()

    def _toggle_corner(self) -> None:
        if self._scanner.corner_um is None:
            self._scanner.mark_corner()
        else:
            self._scanner.set_corner(None)

    def _toggle_scan(self) -> None:
        if self._scanner.running:
            self._scanner.pause()
            return
        if self._session.bench.count is None:
            self._start_count()
        self._scanner.start((1000 * self.width.value, 1000 * self.height.value))

    def _show(self) -> None:
        scanner = self._scanner
        under_way, progress = scanner.running or scanner.resumable, scanner.progress
        self.scan.text = "Pause scan" if scanner.running else "Go on" if under_way else "Scan"
        self.stop.enabled = under_way
        self.corner.text = MARK if scanner.corner_um is None else UNMARK
        self.corner.native.setVisible(not under_way)
        self._size_row.setVisible(not under_way and scanner.corner_um is None)
        self.bar.setVisible(progress is not None)
        self.bar.setValue(round(100 * progress.share) if progress else 0)
        controls.say(self.text, progress.text if progress else READY)
