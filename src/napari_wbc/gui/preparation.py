"""What is done once, while a dock opens, so that nothing stops the window later."""

import gc
import weakref
from contextlib import nullcontext
from typing import ClassVar

import numpy as np
from napari import Viewer
from napari.layers import Image
from napari.utils.events import Event
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QTimer

from napari_wbc.gui import placement
from napari_wbc.gui.live_stack import LiveStack


class Preparation:
    """Keeps the garbage collector off what is there already, which takes it 200 ms to go through.

    What is set aside is never freed. So when a layer among it is deleted, it is all sorted anew.
    """

    _done: ClassVar["Preparation | None"] = None

    @classmethod
    def once(cls, viewer: Viewer) -> None:
        cls._done = cls._done or cls(viewer)

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = weakref.ref(viewer)
        self._old_layers: weakref.WeakSet[object] = weakref.WeakSet()
        _load_what_layers_need()
        self._set_aside()
        viewer.layers.events.removed.connect(self._release)

    def _set_aside(self) -> None:
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        if viewer := self._viewer():
            self._old_layers.update(viewer.layers)

    def _release(self, event: Event) -> None:
        if event.value in self._old_layers:
            self._old_layers.clear()
            QTimer.singleShot(0, self._set_aside)


def guard_removals(viewer: Viewer) -> None:
    """When a layer goes, napari sends OpenGL whatever is waiting, as a live frame mostly is.

    It does so in whichever context is current, and after a repaint that is Qt's own.
    """
    canvas = weakref.proxy(viewer.window._qt_viewer.canvas.native)
    viewer.layers.events.removing.connect(lambda _: canvas.makeCurrent())


def excuse_units(viewer: Viewer, live: LiveStack) -> None:
    """napari warns of µm beside pixels, but Live's layers and a file's are shown in turn."""
    canvas, layers = viewer.window._qt_viewer.canvas, viewer.layers
    update = canvas._update_world_units

    def update_units() -> None:
        kinds = {placement.is_to_scale(layer) for layer in layers if layer not in live.layers}
        with notification_manager.notification_ready.blocker() if len(kinds) < 2 else nullcontext():
            update()

    canvas._update_world_units = update_units


def _load_what_layers_need() -> None:
    """napari reads its table of units for the first layer that is made."""
    Image(np.zeros((2, 2, 3), np.uint8), rgb=True, **placement.of_pixels(1.0))
