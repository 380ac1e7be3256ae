"""Showing Live's results, in layers that are reused from frame to frame."""

import weakref
from typing import Any, ClassVar

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer, Points
from numpy.typing import NDArray

from napari_wbc.gui import layer_updates, overlays, placement
from napari_wbc.gui.counting.annotations import Annotations
from napari_wbc.gui.garbage import collect_soon, hold_collection
from napari_wbc.gui.live_stack import IMAGE, LiveStack
from napari_wbc.gui.overlays import NAMES, TYPES_NAME
from napari_wbc.gui.placement import is_to_scale
from napari_wbc.gui.preparation import Preparation, excuse_units, guard_removals
from napari_wbc.workflows.analysis import Result

WHITE = ("nucleus", "cytoplasm")


class LiveLayers:
    """One image with its masks and types, all changed in one step, so always of one frame."""

    _by_viewer: ClassVar[weakref.WeakKeyDictionary[Viewer, "LiveLayers"]] = (
        weakref.WeakKeyDictionary()
    )

    @classmethod
    def of(cls, viewer: Viewer) -> "LiveLayers":
        """A viewer has one set, so that a dock that is opened again goes on with it."""
        Preparation.once(viewer)
        if viewer not in cls._by_viewer:
            guard_removals(viewer)
            viewer.layers.events.removed.connect(collect_soon)
            cls._by_viewer[viewer] = cls(weakref.proxy(viewer))
            excuse_units(viewer, cls._by_viewer[viewer].stack)
        return cls._by_viewer[viewer]

    @classmethod
    def lasting(cls, data: Any) -> Any:
        """A layer's data, where Live cannot write over it. Copying a large frame is slow."""
        for live in cls._by_viewer.values():
            for own, original in live._arrays.values():
                if data is own and (live._running or np.array_equal(own, original)):
                    return original
                if isinstance(data, np.ndarray) and np.may_share_memory(data, own):
                    return data.copy()
        return data

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.stack = LiveStack(viewer, self._add_missing)
        self._annotations = Annotations(self.stack)
        self._arrays: dict[str, tuple[NDArray[Any], NDArray[Any]]] = {}
        """For each role the layer's array, and the frame's that was last copied into it."""
        self._running = False
        self._in_view = False
        self._left: list[tuple[Layer, layer_updates.Contents]] = []
        self.shown: Result | None = None
        viewer.layers.events.inserted.connect(self._welcome)

    @property
    def layers(self) -> list[Layer]:
        return self.stack.layers

    @property
    def image(self) -> Image | None:
        return self.stack.by_role.get(IMAGE)

    def show(self, result: Result) -> None:
        """It adds one missing layer at most. The others follow by themselves."""
        if not self._running:
            self._start()
        stack, before, self.shown = self.stack, self.shown, result
        same_frame = before is not None and result.segmentation is before.segmentation
        if not (same_frame and self._in_view and stack.intact and not stack.waiting):
            self._show_frame(result, before or result)
        elif result is not before:
            self._annotations.update(result)

    def follow_count(self) -> None:
        """Bring the marks and types up to date, where no new frame is coming to do so."""
        shown = self.shown
        if shown is None or shown.differential is None or not self.stack.intact:
            return
        left = [(layer, was) for layer, was in self._left if isinstance(layer, Points)]
        if not any(layer_updates.edited(layer, was) for layer, was in left):
            self._annotations.update(shown)
            self._left = [
                (layer, self._contents(layer) if isinstance(layer, Points) else was)
                for layer, was in self._left
            ]

    def stop(self) -> None:
        """Leave the last frame to the user, and to other plugins."""
        if not self._running:
            return
        hold_collection()
        self.stack.waiting = False
        self.stack.reveal_now()
        for layer in self.layers:
            layer.data = layer.data  # brings up to date all that the quick updates left out
            if not isinstance(layer, Image):
                layer.features = layer.features
            layer.editable = True
        self._left = [(layer, self._contents(layer)) for layer in self.layers]
        self._running = False

    def _contents(self, layer: Layer) -> layer_updates.Contents:
        data = self.lasting(layer.data)
        data = data.copy() if data is layer.data else data
        return data, None if isinstance(layer, Image) else layer.features.copy()

    def _start(self) -> None:
        hold_collection()
        ours = self.layers
        if any(layer_updates.edited(layer, was) for layer, was in self._left if layer in ours):
            self._give_to_user()
        self._left, self._running = [], True
        for layer in self.layers:
            layer.editable = False
        # Whatever has been put on top since may have taken the view elsewhere.
        self._in_view &= not self.stack.bring_to_top()
        self.stack.reveal_soon()

    def _give_to_user(self) -> None:
        """Edits are never overwritten: they stay, with their image, and Live takes new layers."""
        for layer in self.layers:
            layer.name = f"edited {layer.name}"
        self.stack.let_go()
        self._arrays.clear()
        self.shown = None

    def _welcome(self) -> None:
        """napari fits the view to the first image opened; ours must not take that place."""
        *others, top = self._viewer.layers
        if isinstance(top, Image) and others == self.layers:
            placement.bring_into_view(self._viewer, top)

    def _add_missing(self) -> None:
        if self.shown is not None and self._running:
            self.show(self.shown)
        elif self.shown is not None:
            self.stack.waiting = False
            self._annotations.show(self.shown)

    def _show_frame(self, result: Result, before: Result) -> None:
        stack = self.stack
        stack.forget_deleted()
        stack.waiting = False
        self._in_view &= self.image is not None and _optics(before) == _optics(result)
        if before.method != result.method:
            stack.remove(TYPES_NAME)
        self._show_array(IMAGE, result.frame.rgb, result)
        for mask in NAMES:
            self._show_array(mask, getattr(result.segmentation, mask), result)
        cells = [((), cell) for cell in result.segmentation.cells]
        white = [stack.by_role[role] for role in WHITE if role in stack.by_role]
        if cells or any(len(layer.features) for layer in white):
            overlays.replace_features(white, cells)
        self._annotations.show(result)
        if not self._in_view and self.image is not None:
            self._place(result)

    def _show_array(self, role: str, data: NDArray[Any], result: Result) -> None:
        layer = self.stack.by_role.get(role)
        if layer is None:
            self.stack.add(role, lambda: _new_layer(role, data.copy(), result))
        elif layer.data is self._arrays[role][0] and _form(layer.data) == _form(data):
            # Less than half the cost of setting `data`.
            if role in WHITE:
                layer_updates.copy_cells(data, layer.data, result.segmentation.cells)
            else:
                np.copyto(layer.data, data)
            layer_updates.redraw(layer)
        else:
            layer.data = data.copy()
            layer.editable = False
        if role in self.stack.by_role:
            self._arrays[role] = self.stack.by_role[role].data, data

    def _place(self, result: Result) -> None:
        where = placement.of_pixels(result.pixel_size_um)
        for layer in self.layers:
            layer.scale, layer.units = where["scale"], where["units"]
            layer.refresh()
        image = self.stack.by_role[IMAGE]
        for other in self._viewer.layers:
            # With a pixel taken for a µm, it would stick out on every side.
            if isinstance(other, Image) and is_to_scale(image) and not is_to_scale(other):
                other.visible = False
        placement.bring_into_view(self._viewer, image)
        self._in_view = True


def _new_layer(role: str, data: NDArray[Any], result: Result) -> Layer:
    where = placement.of_pixels(result.pixel_size_um)
    if role == IMAGE:
        return Image(data, rgb=True, name=IMAGE, **where)
    style = {"name": NAMES[role], "opacity": overlays.FILL_OPACITY[role]}
    return overlays.mask_layer(role, data, where, **style)


def _form(array: NDArray[Any]) -> object:
    return array.shape, array.dtype


def _optics(result: Result) -> object:
    return result.frame.rgb.shape, result.pixel_size_um
