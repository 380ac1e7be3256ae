"""napari's scale bar, shown while Live's picture has a pixel size that can be trusted."""

from napari import Viewer
from qtpy.QtCore import QObject, QTimer

from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.workflows.session import Session


class ScaleBar:
    """It is set only on a change, so that napari's own switch works too."""

    def __init__(self, viewer: Viewer, session: Session, live: LiveLayers, parent: QObject) -> None:
        self._viewer, self._session, self._live = viewer, session, live
        self._shown = False
        self._soon = QTimer(parent)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(lambda: self._show(True))
        session.state_changed.connect(self._follow)
        session.live_result.connect(self._follow)

    def _follow(self) -> None:
        """It goes with the frame that makes it wrong, but is slow to come, so has a turn for it."""
        state, shown = self._session.state, self._live.shown
        if state is None:
            return
        if not (state.setup.scale_bar and shown and shown.pixel_size_um):
            self._soon.stop()
            self._show(False)
        elif not (self._shown or self._soon.isActive()):
            self._soon.start(1)

    def _show(self, visible: bool) -> None:
        if visible != self._shown:
            bar = self._viewer.canvas.overlays.scale_bar
            bar.visible = bar.box = self._shown = visible
