"""The dock's way to save the selected image with its cells."""

from napari import Viewer

from napari_wbc.gui import controls
from napari_wbc.workflows.session import Session


class ExportPanel:
    def __init__(self, viewer: Viewer, session: Session) -> None:
        self._viewer = viewer
        self._session = session
        self.widget = controls.column()
