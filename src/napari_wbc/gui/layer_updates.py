"""Changing a layer quickly, and telling whether the user has changed it since."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer, Points
from numpy.typing import NDArray


def move_points(layer: Points, positions: NDArray[Any], features: object = None) -> None:
    # Heard, each change has the viewer work out the extent of the whole scene again.
    with layer.events.blocker_all(), layer.text.events.blocker_all():
        if len(positions) == len(layer.data):
            layer.data[:] = positions
        else:
            layer.data = positions
            layer.editable = False
        if features is not None:
            layer.features = features


def redraw(layer: Layer) -> None:
    layer.refresh(thumbnail=False, extent=False, highlight=False)


def contents(layer: Layer) -> tuple[NDArray[Any], Any]:
    return np.array(layer.data), None if isinstance(layer, Image) else layer.features.copy()


def edited(layer: Layer, before: tuple[NDArray[Any], Any]) -> bool:
    data, features = before
    return not np.array_equal(layer.data, data) or not (
        features is None or features.equals(layer.features)
    )
