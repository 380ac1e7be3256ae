"""Keeping a painted cell's measurements and type true to its pixels."""

from functools import partial

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Points
from napari.utils.notifications import show_warning
from qtpy.QtCore import QCoreApplication, QTimer

from napari_wbc.gui import overlays, placement
from napari_wbc.gui.files.selection import painted
from napari_wbc.gui.responsive import wait_for
from napari_wbc.workflows.images.painted import scattered
from napari_wbc.workflows.images.stacks import Plane

# Longer than the pause between two strokes on one cell.
PAUSE_MS = 400


class Remeasuring:
    """Measures the plane in view again, once the brush has rested. It lives while the masks do."""

    def __init__(self, image: Image, masks: list[Labels], types: Points | None) -> None:
        self._image, self._masks, self._types = image, masks, types
        self._planes: set[Plane] = set()
        self._strokes = 0
        self._remark: str | None = None
        for layer in masks:
            layer.events.paint.connect(lambda event: self._painted_on(event.source))

    def _painted_on(self, layer: Labels) -> None:
        plane = placement.plane_in_view(layer)
        if -1 not in plane and QCoreApplication.instance():
            self._planes.add(plane)
            self._strokes += 1
            QTimer.singleShot(PAUSE_MS, partial(self._measure, self._strokes))

    def _measure(self, strokes: int) -> None:
        if strokes != self._strokes:
            return
        layers = [layer.as_layer_data_tuple() for layer in (self._image, *self._masks)]
        masks, planes = painted(layers), list(self._planes)
        found = wait_for(lambda: [masks.field(plane).segmentation.cells for plane in planes])
        if strokes != self._strokes:
            return
        self._planes.clear()
        for plane, cells in zip(planes, found, strict=True):
            self._show(plane, [(plane, cell) for cell in cells])
        remark = scattered([cell for cells in found for cell in cells])
        if remark and remark != self._remark:
            show_warning(remark)
        self._remark = remark

    def _show(self, plane: Plane, cells: overlays.PlacedCells) -> None:
        axes = [f"axis_{axis}" for axis in range(len(plane))]
        for layer in self._masks:
            old = layer.features
            others = old[(old.reindex(columns=axes).to_numpy() != plane).any(axis=1)]
            layer.features = _joined(others, pd.DataFrame(overlays.features(cells)))
        if (types := self._types) is not None:
            typed, kept = overlays.typed(cells), (types.data[:, :-2] != plane).any(axis=1)
            table = _joined(types.features[kept], pd.DataFrame(overlays.type_features(typed)))
            positions = overlays.type_positions(typed, self._masks[0].data.shape)
            types.data = np.concatenate([types.data[kept], positions])
            types.features = table


def _joined(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table for table in (old, new) if len(table)] or [new], ignore_index=True)
