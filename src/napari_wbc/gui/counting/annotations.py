"""On the live picture: a ring round each counted cell, and each cell's type."""

from functools import partial

import numpy as np
from napari.layers import Points

from napari_wbc.counting.observation import Mark
from napari_wbc.gui import layer_updates, overlays, placement
from napari_wbc.gui.live_stack import COUNTED, LiveStack
from napari_wbc.gui.overlays import TYPES_NAME
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.counting import captions

# Dark green: no stain is, and it stands out from the lighter masks. The width is a share of the
# ring's diameter.
RING_STYLE = {"face_color": "transparent", "border_color": "#00653f", "border_width": 0.035}


class Annotations:
    def __init__(self, stack: LiveStack) -> None:
        self._stack = stack
        self._shown: object = None

    def show(self, result: Result) -> None:
        self._shown = None
        self.update(result)

    def update(self, result: Result) -> None:
        """For the frame on show, of which the count may have changed its mind."""
        cells, marks = captions.captioned_cells(result), captions.counted_marks(result)
        if (cells, marks) != self._shown:
            self._shown = cells, marks
            self._show_rings(marks, result)
            typed = overlays.typed([((), cell) for cell in cells])
            self._show_types(typed if overlays.can_be_named(typed) else [], result)

    def _show_rings(self, marks: list[Mark], result: Result) -> None:
        layer = self._stack.by_role.get(COUNTED)
        centers = np.array([mark.centroid for mark in marks], float).reshape(-1, 2)
        sizes = np.array([2 * captions.RING * mark.radius_px for mark in marks], float)
        if layer is None and marks:
            style = RING_STYLE | placement.of_pixels(result.pixel_size_um)
            self._stack.add(COUNTED, partial(Points, centers, name=COUNTED, size=sizes, **style))
        elif layer is not None and (marks or len(layer.data)):
            layer_updates.move_points(layer, centers)
            layer.size[:] = sizes  # Setting it would draw the layer once more.
            layer_updates.redraw(layer)

    def _show_types(self, cells: overlays.PlacedCells, result: Result) -> None:
        layer, shape = self._stack.by_role.get(TYPES_NAME), result.frame.rgb.shape[:2]
        if layer is None and cells:
            where = placement.of_pixels(result.pixel_size_um)
            self._stack.add(
                TYPES_NAME, partial(overlays.types_layer, cells, shape, TYPES_NAME, where)
            )
        elif layer is not None and (cells or len(layer.data)):
            positions = overlays.type_positions(cells, shape)
            layer_updates.move_points(layer, positions, overlays.type_features(cells))
            layer_updates.redraw(layer)
