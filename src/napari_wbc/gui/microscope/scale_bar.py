"""napari's scale bar, shown while Live's picture has a pixel size that can be trusted."""

from napari import Viewer

from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.workflows.session import Session


class ScaleBar:
    """It is set only on a change, so that napari's own switch works too."""

    def __init__(self, viewer: Viewer, session: Session, live: LiveLayers) -> None:
        self._bar, self._session, self._live = viewer.canvas.overlays.scale_bar, session, live
        self._shown = False
        if not self._bar.visible:
            # napari builds it when it is first shown, and the first frame is slow enough.
            self._bar.visible = True
            self._bar.visible = False
        session.state_changed.connect(self._follow)
        session.live_result.connect(self._follow)

    def _follow(self) -> None:
        state, shown = self._session.state, self._live.shown
        wanted = bool(state and state.setup.scale_bar and shown and shown.pixel_size_um)
        if state is not None and wanted != self._shown:
            self._bar.visible = self._bar.box = self._shown = wanted
