"""napari with the dock open and live."""

from pathlib import Path

import napari
from qtpy.QtCore import QSize

from napari_wbc import heap
from napari_wbc.gui.dock import Dock
from napari_wbc.workflows.sources import Configuration, crash_warning

LEAST_WINDOW = QSize(1366, 720)
LAYER_PANELS_PX = 315


def open_viewer(config: Path | None = None, *, show: bool = True) -> tuple[napari.Viewer, Dock]:
    """Start Live on a configuration; by default on the last source, unless that crashed."""
    heap.share_between_threads()  # before Qt and OpenGL start theirs
    viewer = napari.Viewer(title="napari-wbc", show=show)
    # As a plugin, so that napari's menu finds this dock and does not open a second one.
    _, dock = viewer.window.add_plugin_dock_widget("napari-wbc")
    # napari's first window is so narrow that, between its panels and ours, no picture would show.
    window = dock.window()
    window.resize(window.size().expandedTo(LEAST_WINDOW.boundedTo(window.screen().availableSize())))
    _put_layer_controls_away(viewer, dock)
    if config is None and (warning := crash_warning()):
        dock.session.failed.emit(warning)
    else:
        dock.session.open(Configuration(config) if config else dock.session.source, live=True)
    return viewer, dock


def launch(config: Path | None = None) -> None:
    """Open the viewer, and run it until it is closed."""
    _kept_alive = open_viewer(config)
    napari.run()


def _put_layer_controls_away(viewer: napari.Viewer, dock: Dock) -> None:
    """A count needs none. They come back once a layer other than the live picture is selected."""
    qt_viewer, selection = viewer.window._qt_viewer, viewer.layers.selection
    panel, live = qt_viewer.dockLayerControls, dock.live_layers

    def follow() -> None:
        if selection.active is not None and selection.active is not live.image:
            selection.events.active.disconnect(follow)
            panel.show()

    # Or the picture would be cropped when they come.
    qt_viewer.dockLayerList.setMinimumWidth(LAYER_PANELS_PX)
    panel.hide()
    selection.events.active.connect(follow)
