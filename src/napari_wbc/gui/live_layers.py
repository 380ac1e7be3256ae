"""The layers that Live reuses."""

import weakref
from typing import Any, ClassVar

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer, Points
from numpy.typing import NDArray
from qtpy.QtCore import QTimer

from napari_wbc.counting.observation import Mark
from napari_wbc.gui import layer_updates, overlays, placement
from napari_wbc.gui.counting import rings
from napari_wbc.gui.overlays import NAMES, TYPES_NAME
from napari_wbc.gui.preparation import Preparation, guard_removals
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.counting import captions

IMAGE = "live"
COUNTED = "counted"
WHITE = ("nucleus", "cytoplasm")
ORDER = (IMAGE, *NAMES, COUNTED, TYPES_NAME)


class LiveLayers:
    """One image with its masks and types, all changed in one step, so always of one frame.

    They are known by identity: a renamed one stays in use, a deleted one comes back, and a
    user's layer of the same name is never touched.
    """

    _by_viewer: ClassVar[weakref.WeakKeyDictionary[Viewer, "LiveLayers"]] = (
        weakref.WeakKeyDictionary()
    )

    @classmethod
    def of(cls, viewer: Viewer) -> "LiveLayers":
        """A viewer has one set, so that a dock that is opened again goes on with it."""
        Preparation.once(viewer)
        if viewer not in cls._by_viewer:
            guard_removals(viewer)
            cls._by_viewer[viewer] = cls(weakref.proxy(viewer))
        return cls._by_viewer[viewer]

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._layers: dict[str, Layer] = {}
        self._own_arrays: dict[str, NDArray[Any]] = {}
        self._overlays: list[Layer] = []
        self.overlays_visible = True
        self._running = False
        self._in_view = False
        self._left: list[tuple[Layer, Any]] = []
        self._annotated: object = None
        self.shown: Result | None = None
        self.complete = True
        """False while a layer is still to come."""
        self._may_add = True
        viewer.layers.events.inserted.connect(self._welcome)

    @property
    def layers(self) -> list[Layer]:
        """Those that are in the viewer, bottom to top."""
        ours = (self._layers.get(role) for role in ORDER)
        return [layer for layer in ours if layer is not None and layer in self._viewer.layers]

    @property
    def image(self) -> Image | None:
        return self._layers.get(IMAGE)

    def show(self, result: Result) -> None:
        """It adds one missing layer at most. The others follow by themselves."""
        if not self._running:
            self._start()
        present = self.layers
        same_frame = self.shown is not None and result.segmentation is self.shown.segmentation
        if same_frame and self._in_view and self.complete and len(present) == len(self._layers):
            if result is not self.shown:
                self.shown = result
                self._annotate(result)
            return
        self._layers = {role: layer for role, layer in self._layers.items() if layer in present}
        before, self.shown = self.shown or result, result
        self._in_view &= IMAGE in self._layers and _optics(before) == _optics(result)
        if TYPES_NAME in self._layers and before.method != result.method:
            self._viewer.layers.remove(self._layers.pop(TYPES_NAME))

        cells = [((), cell) for cell in result.segmentation.cells]
        self.complete = True
        for role, data in _arrays(result).items():
            self._show_array(role, data, result)
        white = [self._layers[role] for role in WHITE if role in self._layers]
        if cells or any(len(layer.features) for layer in white):
            overlays.replace_features(white, cells)
        self._annotated = None
        self._annotate(result)
        if not self._in_view and IMAGE in self._layers:
            self._place(result)

    def follow_count(self) -> None:
        """Bring the marks and types up to date, where no new frame is coming to do so."""
        shown = self.shown
        if shown is None or shown.differential is None or len(self.layers) < len(self._layers):
            return
        left = [(layer, was) for layer, was in self._left if isinstance(layer, Points)]
        if not any(layer_updates.edited(layer, was) for layer, was in left):
            self._annotate(shown)
            self._left = [
                (layer, layer_updates.contents(layer) if isinstance(layer, Points) else was)
                for layer, was in self._left
            ]

    def stop(self) -> None:
        """Leave the last frame to the user, and to other plugins."""
        if not self._running:
            return
        self._running, self.complete = False, True
        for layer in self.layers:
            layer.data = layer.data  # brings up to date all that the quick updates left out
            if not isinstance(layer, Image):
                layer.features = layer.features
            layer.editable = True
        self._left = [(layer, layer_updates.contents(layer)) for layer in self.layers]

    def set_overlays_visible(self, visible: bool) -> None:
        self.overlays_visible = visible
        for layer in self._overlays:
            layer.visible = visible and self._layers.get(IMAGE, layer).visible

    def _start(self) -> None:
        if any(
            layer_updates.edited(layer, contents)
            for layer, contents in self._left
            if layer in self.layers
        ):
            self._give_to_user()
        self._left = []
        self._running = True
        ours, layers = self.layers, self._viewer.layers
        on_top = list(layers)[-len(ours) :] == ours
        # Whatever has been put on top since may have taken the view elsewhere.
        self._in_view &= on_top
        for layer in ours:
            layer.editable = False
            # Above any snap, which would cover the picture or put its outlines on it.
            if not on_top:
                layers.move(layers.index(layer), len(layers))
        if self.image in ours and not self._layers[IMAGE].visible:
            self._layers[IMAGE].visible = True

    def _welcome(self) -> None:
        """napari fits the view to the first image opened; ours must not take that place."""
        *others, top = self._viewer.layers
        if isinstance(top, Image) and others == self.layers:
            placement.bring_into_view(self._viewer, top)

    def _give_to_user(self) -> None:
        """Edits are never overwritten: they stay, with their image, and Live takes new layers."""
        for layer in self.layers:
            layer.name = f"edited {layer.name}"
        self._layers, self._overlays, self.shown = {}, [], None

    def _show_array(self, role: str, data: NDArray[Any], result: Result) -> None:
        layer = self._layers.get(role)
        if layer is None and not self._has_turn():
            return
        if layer is None:
            where = placement.of_pixels(result.pixel_size_um)
            if role == IMAGE:
                layer = Image(data.copy(), rgb=True, name=IMAGE, **where)
                overlays.follow_visibility(layer, self._overlays)
            else:
                style = {"name": NAMES[role], "opacity": overlays.FILL_OPACITY[role]}
                layer = overlays.mask_layer(role, data.copy(), where, **style)
            self._add(role, layer)
        elif layer.data is self._own_arrays[role] and _form(layer.data) == _form(data):
            # Less than half the cost of setting `data`.
            if role in WHITE:
                layer_updates.copy_cells(data, layer.data, result.segmentation.cells)
            else:
                np.copyto(layer.data, data)
            layer_updates.redraw(layer)
        else:
            layer.data = data.copy()
            layer.editable = False
        self._own_arrays[role] = layer.data

    def _annotate(self, result: Result) -> None:
        cells, marks = captions.captioned_cells(result), captions.counted_marks(result)
        if (cells, marks) != self._annotated:
            self._annotated = cells, marks
            self._show_marks(marks, result)
            self._show_types(overlays.typed([((), cell) for cell in cells]), result)
        self._overlays[:] = [layer for role, layer in self._layers.items() if role != IMAGE]

    def _show_marks(self, marks: list[Mark], result: Result) -> None:
        layer = self._layers.get(COUNTED)
        centers, sizes = rings.geometry(marks)
        if layer is None and marks and self._has_turn():
            where = placement.of_pixels(result.pixel_size_um)
            self._add(COUNTED, rings.layer(centers, sizes, COUNTED, where))
        elif layer is not None and (marks or len(layer.data)):
            layer_updates.move_points(layer, centers)
            layer.size[:] = sizes  # Setting it would draw the layer once more.
            layer_updates.redraw(layer)

    def _show_types(self, cells: overlays.PlacedCells, result: Result) -> None:
        layer, shape = self._layers.get(TYPES_NAME), result.frame.rgb.shape[:2]
        if layer is None and cells and self._has_turn():
            where = placement.of_pixels(result.pixel_size_um)
            self._add(TYPES_NAME, overlays.types_layer(cells, shape, TYPES_NAME, where))
        elif layer is not None and (cells or len(layer.data)):
            positions = overlays.type_positions(cells, shape)
            layer_updates.move_points(layer, positions, overlays.type_features(cells))
            layer_updates.redraw(layer)

    def _has_turn(self) -> bool:
        """Each layer takes napari tens of milliseconds, so the window answers in between."""
        if self._may_add:
            self._may_add = False
            QTimer.singleShot(1, self._next_turn)  # With 0 it could come before anything else.
        elif self._running:
            self.complete = False
        return self.complete

    def _next_turn(self) -> None:
        self._may_add = True
        if not self.complete and self.shown is not None:
            self.show(self.shown)

    def _add(self, role: str, layer: Layer) -> None:
        layers = self._viewer.layers
        rank = ORDER.index(role)
        below = [self._layers[other] for other in ORDER[:rank] if other in self._layers]
        above = [self._layers[other] for other in ORDER[rank:] if other in self._layers]
        if below:
            layer.visible = self.overlays_visible and below[0].visible
        index = layers.index(below[-1]) + 1 if below else len(layers)
        index = layers.index(above[0]) if above and not below else index
        layer_updates.insert(layers, index, layer, select=role == IMAGE or not layers.selection)
        layer.editable = False
        self._layers[role] = layer

    def _place(self, result: Result) -> None:
        where = placement.of_pixels(result.pixel_size_um)
        for layer in self._layers.values():
            layer.scale, layer.units = where["scale"], where["units"]
            layer.refresh()
        placement.bring_into_view(self._viewer, self._layers[IMAGE])
        self._in_view = True


def _arrays(result: Result) -> dict[str, NDArray[Any]]:
    return {IMAGE: result.frame.rgb} | {mask: getattr(result.segmentation, mask) for mask in NAMES}


def _form(array: NDArray[Any]) -> object:
    return array.shape, array.dtype


def _optics(result: Result) -> object:
    return result.frame.rgb.shape, result.pixel_size_um
