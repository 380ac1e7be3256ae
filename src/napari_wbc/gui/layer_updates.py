"""Changing a layer quickly, and telling whether the user has changed it since."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from napari.components import LayerList
from napari.layers import Layer, Points
from numpy.typing import NDArray

from napari_wbc.types import Cell

Contents = tuple[NDArray[Any], Any]
"""A layer's data, and its features if it has any."""


def insert(layers: LayerList, index: int, layer: Layer, *, select: bool) -> None:
    """Much quicker than to select the user's own layers again afterwards."""
    layers._activate_on_insert = select
    try:
        layers.insert(index, layer)
    finally:
        layers._activate_on_insert = True


def copy_cells(source: NDArray[Any], target: NDArray[Any], cells: Iterable[Cell]) -> None:
    """White cells cover little, and memory that was never written is slow to read."""
    target.fill(0)
    for top, left, bottom, right in (cell.bbox for cell in cells):
        target[top:bottom, left:right] = source[top:bottom, left:right]


def move_points(
    layer: Points, positions: NDArray[Any], features: Mapping[str, NDArray[Any]] | None = None
) -> None:
    """`redraw` shows it."""
    # Heard, each change has the viewer work out the extent of the whole scene again.
    with layer.events.blocker_all(), layer.text.events.blocker_all():
        if same_number := len(positions) == len(layer.data):
            layer.data[:] = positions
        else:
            with layer._block_refresh():
                layer.data = positions
            layer.set_view_slice()
            layer.editable = False
        if features is not None and not (same_number and _holds(layer, features)):
            layer.features = features


def _holds(layer: Points, features: Mapping[str, NDArray[Any]]) -> bool:
    table = layer.features
    return all(name in table and list(table[name]) == list(features[name]) for name in features)


def forget_lost_points(layer: Points) -> None:
    """napari goes on listing a hidden layer's old points, and fails when it next reads them."""
    if not layer.visible:
        layer.set_view_slice()


def redraw(layer: Layer) -> None:
    with unlisted(layer):
        layer.refresh(thumbnail=False, extent=False, highlight=False)


def unlisted(layer: Layer) -> AbstractContextManager[object]:
    """Keeps a change from the list of layers, which sorts and paints itself at any event."""
    return layer.events.blocker()  # type: ignore[no-any-return]


def edited(layer: Layer, before: Contents) -> bool:
    data, features = before
    return not np.array_equal(layer.data, data) or not (
        features is None or features.equals(layer.features)
    )
