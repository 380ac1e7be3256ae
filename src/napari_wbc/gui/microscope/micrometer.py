"""A line drawn on the picture of a stage micrometer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Vectors

from napari_wbc.gui import placement
from napari_wbc.workflows.setup.scale import pixel_size_from_line

LINE_PX = 4


class MicrometerLine:
    """A vector, since napari's first shape keeps the window waiting while it compiles."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.layer: Vectors | None = None

    def begin(self, image: Image | None) -> None:
        """From now on, a drag on the picture draws the line."""
        if image is None or image not in self._viewer.layers:
            raise ValueError("Press Live, and focus on the stage micrometer first.")
        self.end()
        style = {"edge_color": "red", "edge_width": LINE_PX, "vector_style": "line", "opacity": 1}
        self.layer = Vectors(name="micrometer", ndim=2, **style, **placement.on(image))
        self.layer.mouse_pan = False
        self.layer.mouse_drag_callbacks.append(_draw)
        self._viewer.add_layer(self.layer)

    def pixel_size_um(self, image: Image | None, length_um: float) -> float:
        layer = self.layer
        if layer is None or image is None or not len(layer.data):
            raise ValueError("Drag a line from one mark of the micrometer to another first.")
        ends = np.cumsum(layer.data[0], axis=0)
        start, end = (image.world_to_data(layer.data_to_world(point)) for point in ends)
        return pixel_size_from_line(start, end, length_um)

    def end(self) -> None:
        layer, self.layer = self.layer, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)


def _draw(layer: Vectors, event: Any) -> Iterator[None]:
    start = layer.world_to_data(event.position)
    yield
    while event.type == "mouse_move":
        layer.data = np.array([[start, np.subtract(layer.world_to_data(event.position), start)]])
        yield
