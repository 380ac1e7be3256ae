"""The layers that lie on an image: three masks, and the cells' types."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points
from napari.utils.colormaps import CyclicLabelColormap
from numpy.typing import NDArray
from pandas import DataFrame

from napari_wbc.gui.layer_updates import forget_lost_points, unlisted
from napari_wbc.gui.mask_layer import MaskLayer
from napari_wbc.gui.placement import Placement
from napari_wbc.io import cell_table
from napari_wbc.io.exports.captions import MOST_NAMES, caption, caption_centers
from napari_wbc.io.exports.overlay import COLORS
from napari_wbc.types import Cell, CellType
from napari_wbc.workflows.images.stacks import Plane

# Bottom to top, by the name of the mask in a Segmentation.
NAMES = {"rbc": "RBC", "cytoplasm": "cytoplasm", "nucleus": "nucleus"}
TYPES_NAME = "cell types"
# The key in a layer's metadata that says which mask it is, whatever the user calls it.
ROLE = "napari-wbc"
# Light enough to see the chromatin through, and lightest on the red cells, which are everywhere.
FILL_OPACITY = {"rbc": 0.2, "cytoplasm": 0.35, "nucleus": 0.5}
TEXT_POINTS = 10
# The height and width of a name, as shares of the width of an image that fills the canvas.
TEXT_SHARES = np.array([0.032, 0.15])

PlacedCells = Sequence[tuple[Plane, Cell]]


def mask_layer(mask: str, data: NDArray[Any], placement: Placement, **style: Any) -> Labels:
    colormap = CyclicLabelColormap(colors=["transparent", COLORS[mask]], controls=[0, 0.5, 1])
    return MaskLayer(data, colormap=colormap, metadata={ROLE: mask}, **placement, **style)


def features(cells: PlacedCells) -> dict[str, list[Any]]:
    """The cells' measurements. napari finds the row of a label by the column `index`."""
    table = cell_table([cell for _, cell in cells])
    planes = np.array([plane for plane, _ in cells]).T
    return {
        "index": table["label"],
        **{f"axis_{axis}": list(indices) for axis, indices in enumerate(planes)},
        **table,
    }


def replace_features(masks: Sequence[Labels], cells: PlacedCells) -> None:
    """Set `features`, less the column defaults that napari works out anew at 1 ms a layer."""
    table = DataFrame({name: np.asarray(column) for name, column in features(cells).items()})
    for layer in masks:
        layer._feature_table._values = table.copy()
        layer._label_index = layer._make_label_index()
        with unlisted(layer):
            layer.events.features()


def typed(cells: PlacedCells) -> PlacedCells:
    return [(plane, cell) for plane, cell in cells if cell.cell_type is not CellType.UNKNOWN]


def can_be_named(cells: PlacedCells) -> bool:
    return all(count <= MOST_NAMES for count in Counter(plane for plane, _ in cells).values())


def types_layer(
    cells: PlacedCells, shape: tuple[int, ...], name: str, placement: Placement
) -> Points:
    """Text only, just above each cell, so that nothing covers it."""
    layer = Points(
        type_positions(cells, shape),
        name=name,
        ndim=len(shape),
        features=type_features(cells),
        text={
            "string": "{text}",
            "color": {"feature": "color"},
            "size": TEXT_POINTS,
            "anchor": "center",
        },
        visible=can_be_named(cells),
        size=1,
        face_color="transparent",
        border_color="transparent",
        **placement,
    )
    layer.events.data.connect(lambda event: forget_lost_points(event.source))
    return layer


def type_positions(cells: PlacedCells, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """`shape` is that of the masks."""
    positions = []
    for plane, placed in groupby(cells, key=itemgetter(0)):
        centers = caption_centers([cell for _, cell in placed], TEXT_SHARES * shape[-1], shape)
        positions += [(*plane, *center) for center in centers]
    return np.array(positions, float).reshape(-1, len(shape))


def type_features(cells: PlacedCells) -> Mapping[str, NDArray[Any]]:
    names, colors = np.array([caption(cell) for _, cell in cells], object).reshape(-1, 2).T
    return {"text": names, "color": colors}


def follow_visibility(image: Layer, overlays: Sequence[Layer]) -> None:
    """Hide the overlays with their image, so that they never lie on the picture underneath."""
    hidden: list[Layer] = []

    def follow() -> None:
        if image.visible:
            while hidden:
                hidden.pop().visible = True
        else:
            hidden.extend(layer for layer in overlays if layer.visible)
            for layer in hidden:
                layer.visible = False

    image.events.visible.connect(follow)
