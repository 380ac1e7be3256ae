"""napari with the dock open and live."""

from pathlib import Path

import napari

from napari_wbc.gui.dock import Dock
from napari_wbc.workflows.sources import Configuration


def open_viewer(config: Path | None = None, *, show: bool = True) -> tuple[napari.Viewer, Dock]:
    """Start Live on a configuration; by default on the last source."""
    viewer = napari.Viewer(title="napari-wbc", show=show)
    # As a plugin, so that napari's menu finds this dock and does not open a second one.
    _, dock = viewer.window.add_plugin_dock_widget("napari-wbc")
    dock.session.open(Configuration(config) if config else dock.session.source, live=True)
    return viewer, dock


def launch(config: Path | None = None) -> None:
    """Open the viewer, and run it until it is closed."""
    _kept_alive = open_viewer(config)
    napari.run()
