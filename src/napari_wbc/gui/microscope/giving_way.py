"""The camera's last picture is put out of sight once it could be taken for something else."""

from typing import Any

from napari import Viewer
from napari.layers import Image

from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.workflows.counting.slide_count import Phase
from napari_wbc.workflows.session import Session


class GivingWay:
    """To a file that is opened, and to another source. The next frame shows the layers again."""

    def __init__(self, viewer: Viewer, session: Session, live_layers: LiveLayers) -> None:
        self._session, self._live_layers = session, live_layers
        self._source = session.source
        self._waiting = False
        viewer.layers.events.inserted.connect(self._notice_file)
        session.state_changed.connect(self._follow_state)

    def to_file(self) -> None:
        """Live stops, unless a count needs it."""
        count = self._session.bench.count
        if count is None or count.phase is not Phase.COUNTING:
            self._waiting = True
            if self._session.live:
                self._session.set_live(False)
            self._follow_state()

    def _notice_file(self, event: Any) -> None:
        layer = event.value
        if isinstance(layer, Image) and (layer.source.path or layer.source.sample):
            self.to_file()

    def _follow_state(self) -> None:
        changed, self._source = self._source != self._session.source, self._session.source
        if changed or (self._waiting and not self._session.live):
            self._waiting = False
            self._live_layers.stop()
            if (image := self._live_layers.image) is not None:
                image.visible = False
