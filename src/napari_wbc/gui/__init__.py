"""Qt and napari: the dock, its layers and its keys."""

from napari_wbc.gui.application import launch, open_viewer
from napari_wbc.gui.dock import Dock

__all__ = ["Dock", "launch", "open_viewer"]
