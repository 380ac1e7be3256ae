"""The dock: it lays the panels out, and joins them to a session and to the layers."""

from collections.abc import Callable

from napari import Viewer
from qtpy.QtCore import QSize, Qt, Signal
from qtpy.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from napari_wbc.gui import controls
from napari_wbc.gui.camera_panel import CameraPanel
from napari_wbc.gui.keys import Keys
from napari_wbc.gui.lifetime import Lifetime
from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.gui.method_panel import MethodPanel
from napari_wbc.gui.simulator_panel import SimulatorPanel
from napari_wbc.gui.status_panel import StatusPanel
from napari_wbc.gui.stills import Stills
from napari_wbc.microscope import Core, MicroscopeState
from napari_wbc.workflows.session import Session
from napari_wbc.workflows.sources import BorrowedCore, last_source

# Leaves the picture most of a 1366 px screen.
WIDTH_PX = 300
SEGMENT = "Segment this layer"


class Dock(QScrollArea):
    """Live screening. With `core`, it uses that core's camera and leaves its devices loaded."""

    _news = Signal(object)

    def __init__(self, napari_viewer: Viewer, core: Core | None = None) -> None:
        super().__init__()
        # napari's proxy for plugins wraps each layer anew, and Live knows its own by identity.
        viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self._news.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        source = last_source() if core is None else BorrowedCore(core)
        self.session = Session(source, self._news.emit)
        self.live_layers = LiveLayers.of(viewer)
        self._stills = Stills(viewer, self.session, self.live_layers)
        self._keys = Keys(self)

        self.camera: CameraPanel = CameraPanel(self.session)
        self.simulator = SimulatorPanel(self.session)
        self.methods = MethodPanel(self.session, self._stills)
        self.status = StatusPanel(self.session)
        self.segment = controls.button(
            SEGMENT,
            "Segment the selected RGB image, or every plane of a stack",
            self._stills.segment_or_cancel,
        )
        self._simulator_section = controls.Section(
            "Simulator", self.simulator.widget, expanded=True
        )
        self._lay_out(
            self.camera.buttons.native,
            self.status.figures.native,
            self.camera.settings.native,
            self.segment.native,
            self._simulator_section,
            controls.Section("Method and template", self.methods.widget, expanded=False),
            self.status.widget.native,
        )

        self.session.state_changed.connect(self._follow_state)
        self.session.live_result.connect(self.live_layers.show)
        self.camera.fill.value = self.live_layers.overlays_visible
        self.camera.fill.changed.connect(self.live_layers.set_overlays_visible)
        self._stills.reported.connect(self.status.show_report)
        self._stills.progressed.connect(self._show_progress)
        lifetime = Lifetime(self)
        lifetime.opened.connect(self._keys.attach)
        lifetime.closed.connect(self._release)
        self._follow_state(None)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH_PX, super().sizeHint().height())

    def _lay_out(self, *parts: QWidget) -> None:
        page = QWidget()
        layout = QVBoxLayout(page)
        for part in parts:
            layout.addWidget(part)
        layout.addStretch()
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)

    def _receive(self, news: Callable[[], object]) -> None:
        news()

    def _follow_state(self, state: MicroscopeState | None) -> None:
        if not self.session.live:
            self.live_layers.stop()
        self._simulator_section.setVisible(bool(state and state.simulation))
        self._keys.refresh()

    def _show_progress(self, progress: tuple[int, int] | None) -> None:
        self.segment.text = "Cancel ({} of {} done)".format(*progress) if progress else SEGMENT

    def _release(self) -> None:
        self._keys.detach()
        self.session.close()
        self._stills.end_job()
