"""Live's layers in the viewer's list: which they are, in what order, and which are shown."""

from collections.abc import Callable

from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QTimer

from napari_wbc.gui import layer_updates, overlays
from napari_wbc.gui.garbage import hold_collection
from napari_wbc.gui.overlays import NAMES, TYPES_NAME

IMAGE, COUNTED = "live", "counted"
ORDER = (IMAGE, *NAMES, COUNTED, TYPES_NAME)
"""The roles, bottom to top."""


class LiveStack:
    """A layer for each role.

    They are known by identity: a renamed one stays in use, a deleted one comes back, and a
    user's layer of the same name is never touched.
    """

    def __init__(self, viewer: Viewer, on_turn: Callable[[], object]) -> None:
        """`on_turn` is called when a layer that had to wait may be added."""
        self._viewer = viewer
        self._on_turn = on_turn
        self.by_role: dict[str, Layer] = {}
        self._overlays: list[Layer] = []
        self.overlays_visible = True
        self.waiting = False
        """Whether a layer is still to come."""
        self.revealing = False
        self._may_add = True

    @property
    def layers(self) -> list[Layer]:
        """Those that are in the viewer, bottom to top."""
        ours = (self.by_role.get(role) for role in ORDER)
        return [layer for layer in ours if layer is not None and layer in self._viewer.layers]

    @property
    def intact(self) -> bool:
        return len(self.layers) == len(self.by_role)

    def forget_deleted(self) -> None:
        present = self.layers
        self.by_role = {role: layer for role, layer in self.by_role.items() if layer in present}
        self._list_overlays()

    def let_go(self) -> None:
        """The layers stay in the viewer, as the user's."""
        self.by_role, self._overlays = {}, []

    def add(self, role: str, make: Callable[[], Layer]) -> None:
        """Each layer takes napari tens of milliseconds, so the window answers in between."""
        if not self._may_add:
            self.waiting = True
            return
        self._may_add = False
        QTimer.singleShot(1, self._next_turn)  # With 0 it could come before anything else.
        hold_collection()
        self.reveal_now()
        self._insert(role, make())

    def remove(self, role: str) -> None:
        if role in self.by_role:
            self._viewer.layers.remove(self.by_role.pop(role))
            self._list_overlays()

    def bring_to_top(self) -> bool:
        """Above any snap, which would cover the picture or outline it. False if they were there."""
        ours, layers = self.layers, self._viewer.layers
        if list(layers)[-len(ours) :] == ours:
            return False
        for layer in ours:
            layers.move(layers.index(layer), len(layers))
        return True

    def reveal_soon(self) -> None:
        """Hidden layers take a new frame much faster, and showing them gets a turn of its own."""
        if IMAGE in self.by_role and not self.by_role[IMAGE].visible:
            self.revealing = True
            QTimer.singleShot(1, self.reveal_now)

    def reveal_now(self) -> None:
        if self.revealing and IMAGE in self.by_role:
            self.by_role[IMAGE].visible = True
        self.revealing = False

    def set_overlays_visible(self, visible: bool) -> None:
        self.overlays_visible = visible
        for layer in self._overlays:
            layer.visible = visible and self.by_role.get(IMAGE, layer).visible

    def _next_turn(self) -> None:
        self._may_add = True
        if self.waiting:
            self._on_turn()

    def _insert(self, role: str, layer: Layer) -> None:
        layers, rank = self._viewer.layers, ORDER.index(role)
        below = [self.by_role[other] for other in ORDER[:rank] if other in self.by_role]
        above = [self.by_role[other] for other in ORDER[rank:] if other in self.by_role]
        if role == IMAGE:
            overlays.follow_visibility(layer, self._overlays)
        if below:
            layer.visible = self.overlays_visible and below[0].visible
            index = layers.index(below[-1]) + 1
        else:
            index = layers.index(above[0]) if above else len(layers)
        self.by_role[role] = layer
        layer_updates.insert(layers, index, layer, select=role == IMAGE or not layers.selection)
        layer.editable = False
        self._list_overlays()

    def _list_overlays(self) -> None:
        """In place, since the image's visibility acts on this very list."""
        self._overlays[:] = [layer for role, layer in self.by_role.items() if role != IMAGE]
