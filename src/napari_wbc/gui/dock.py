"""The dock: it lays the panels out, and joins them to a session and to the layers."""

from collections.abc import Callable

from napari import Viewer
from qtpy.QtCore import QSize, Qt, QTimer, Signal
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from napari_wbc.gui import controls
from napari_wbc.gui.counting.laboratory_panel import LaboratoryPanel
from napari_wbc.gui.counting.panel import CountPanel
from napari_wbc.gui.counting.recent import RecentSlides
from napari_wbc.gui.exports import ExportPanel
from napari_wbc.gui.garbage import release_collection
from napari_wbc.gui.keys import KEYS, Keys
from napari_wbc.gui.lifetime import Lifetime
from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.gui.method_panel import MethodPanel
from napari_wbc.gui.microscope.camera_panel import CameraPanel
from napari_wbc.gui.microscope.giving_way import GivingWay
from napari_wbc.gui.microscope.scan_panel import ScanPanel
from napari_wbc.gui.microscope.setup_panel import SetupPanel
from napari_wbc.gui.microscope.simulator_panel import SimulatorPanel
from napari_wbc.gui.review.opener import ReviewOpener
from napari_wbc.gui.status_panel import StatusPanel
from napari_wbc.gui.stills import Stills
from napari_wbc.microscope import Core, MicroscopeState
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import BorrowedCore, last_source

# Leaves the picture most of a 1366 px screen.
WIDTH_PX = 330
# Handing the layers back is slow, so not between the stills of a scan.
SETTLE_MS = 2000
SEGMENT = "Segment this layer"
TABS_STYLE = """
QTabWidget, QTabWidget::pane, QTabBar, QTabBar:top { border: none; background: none; }
QTabBar::tab { background: none; border: none; padding: 5px 6px; margin: 0;
    border-bottom: 2px solid rgba(128, 128, 128, 70); }
QTabBar::tab:selected { background: none; border: none; border-bottom: 2px solid #3d8fd9; }
"""


class Dock(QWidget):
    """Live screening. With `core`, it uses that core's camera and leaves its devices loaded."""

    _news = Signal(object)

    def __init__(self, napari_viewer: Viewer, core: Core | None = None) -> None:
        super().__init__()
        # napari's proxy for plugins wraps each layer anew, and Live knows its own by identity.
        viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self._news.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        source = last_source() if core is None else BorrowedCore(core)
        self.session: Session = Session(source, self._news.emit)
        self.live_layers = LiveLayers.of(viewer)
        self._stills = Stills(viewer, self.session, self.live_layers)
        self._keys = Keys(self, KEYS, self.session.bench, self.session.bench.press)
        self._settling = QTimer(self)
        self._settling.setSingleShot(True)
        self._settling.timeout.connect(self.live_layers.stop)

        # First, so that the panels hear of a result when it is on show.
        self.session.live_result.connect(self._show_result)

        self.camera: CameraPanel = CameraPanel(self.session)
        self.review = ReviewOpener(self.session, self)
        self.scan = ScanPanel(self.session, lambda: self.count.start.native.click())
        self.count: CountPanel = CountPanel(self.session, self.review.open)
        self.recent = RecentSlides(self.session)
        self.laboratory = LaboratoryPanel(self.session)
        self.setup = SetupPanel(viewer, self.session, self.live_layers)
        self.simulator = SimulatorPanel(self.session)
        self.methods = MethodPanel(self.session, self._stills)
        self._giving_way = GivingWay(viewer, self.session, self.live_layers)
        self.exports = ExportPanel(viewer, self.session, self._giving_way.to_file)
        self.status = StatusPanel(self.session)
        self.segment = controls.button(
            SEGMENT,
            "Segment the selected RGB image, or every plane of a stack",
            self._stills.segment_or_cancel,
        )
        self._simulator_section = controls.Section(
            "Simulator", self.simulator.widget, expanded=True
        )
        self.tabs = QTabWidget()
        self._lay_out()

        self.session.state_changed.connect(self._follow_state)
        self.session.bench.opened.connect(self._show_count_tab)
        self.tabs.currentChanged.connect(self._leave_text_fields)
        self.count.progress.cells_changed.connect(self.live_layers.follow_count)
        self.camera.fill.value = self.live_layers.stack.overlays_visible
        self.camera.fill.changed.connect(self.live_layers.stack.set_overlays_visible)
        self._stills.reported.connect(self.status.show_report)
        self._stills.progressed.connect(self._show_progress)
        lifetime = Lifetime(self)
        lifetime.opened.connect(self._keys.attach)
        lifetime.closed.connect(self._release)
        self._follow_state(None)
        self.session.bench.settings.load_profile()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH_PX, super().sizeHint().height())

    def _lay_out(self) -> None:
        pages: dict[str, tuple[controls.Part, ...]] = {
            "Count": (self.count.widget, self.scan.section, self.recent.section),
            "Microscope": (
                self.camera.settings,
                controls.Section("Set-up", self.setup.widget, expanded=True),
                self._simulator_section,
            ),
            "Lab": (self.laboratory.widget,),
            "Images": (
                self.exports.open,
                self.segment,
                controls.Section("Save the selected image", self.exports.widget, expanded=True),
                controls.Section("Method and template", self.methods.widget, expanded=True),
            ),
        }
        for title, parts in pages.items():
            self.tabs.addTab(controls.page(*parts), title)
        self.tabs.setStyleSheet(TABS_STYLE)
        self.tabs.setDocumentMode(True)
        if bar := self.tabs.tabBar():
            bar.setExpanding(True)
            bar.setDrawBase(False)
            bar.setUsesScrollButtons(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 0)
        layout.addWidget(self.camera.buttons.native)
        layout.addWidget(self.status.figures.native)
        layout.addWidget(self.tabs, stretch=1)
        layout.addWidget(self.status.widget.native)

    def _receive(self, news: Callable[[], object]) -> None:
        news()

    def _show_result(self, result: Result) -> None:
        self.live_layers.show(result)
        if not self.session.live:
            self._settling.start(SETTLE_MS)

    def _follow_state(self, state: MicroscopeState | None) -> None:
        if self.session.live:
            self._settling.stop()
        elif not self._settling.isActive():
            self.live_layers.stop()
        self._simulator_section.setVisible(bool(state and state.simulation))
        self._keys.refresh()

    def _show_count_tab(self) -> None:
        self.tabs.setCurrentIndex(0)
        self._leave_text_fields()
        if self.session.bench.count is None and self.isVisible():
            self.activateWindow()
            self.count.name.setFocus()

    def _leave_text_fields(self) -> None:
        """Qt hands the focus on to whatever comes next, and a text field would take the keys."""
        if page := self.tabs.currentWidget():
            page.setFocus()

    def _show_progress(self, progress: tuple[int, int] | None) -> None:
        self.segment.text = "Cancel ({} of {} done)".format(*progress) if progress else SEGMENT

    def _release(self) -> None:
        self._keys.detach()
        self._settling.stop()
        self.session.close()
        self._stills.end_job()
        release_collection()
