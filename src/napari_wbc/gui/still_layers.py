"""Layers that are made once and then belong to the user: snaps, outlines, intermediate images."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from numpy.typing import NDArray

from napari_wbc.gui import overlays, placement
from napari_wbc.gui.overlays import NAMES, TYPES_NAME, PlacedCells
from napari_wbc.types import Step
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.stacks import Plane

# A wider image is shown shrunk, and a thin outline would break up.
WIDE_PX = 800


def add_snap(viewer: Viewer, result: Result, under: Sequence[Layer] = ()) -> Image:
    """Add a frame with its outlines: on top, or else beneath the layers `under`."""
    names = (f"snap {number}" for number in itertools.count(1))
    taken = [layer.name + " " for layer in viewer.layers]
    name = next(name for name in names if not any(old.startswith(name + " ") for old in taken))
    where = placement.of_pixels(result.pixel_size_um)
    image = Image(result.frame.rgb.copy(), rgb=True, name=name, **where)
    selected = set(viewer.layers.selection)
    viewer.layers.insert(min(map(viewer.layers.index, under), default=len(viewer.layers)), image)
    masks = {mask: getattr(result.segmentation, mask).copy() for mask in NAMES}
    add_outlines(viewer, image, masks, [((), cell) for cell in result.segmentation.cells])
    if under:
        viewer.layers.selection = selected
    else:
        placement.bring_into_view(viewer, image)
    return image


def add_outlines(
    viewer: Viewer, image: Image, masks: Mapping[str, NDArray[Any]], cells: PlacedCells
) -> None:
    """Add an image's masks and types, named after it and lying exactly on it."""
    where = placement.on(image)
    layers: list[Layer] = []
    for mask, name in NAMES.items():
        layer = overlays.mask_layer(mask, masks[mask], where, name=f"{image.name} {name}")
        layer.opacity = 1.0
        if mask != "rbc":
            layer.features = overlays.features(cells)
        layers.append(layer)
    if typed := overlays.typed(cells):
        shape = masks["rbc"].shape
        layers.append(overlays.types_layer(typed, shape, f"{image.name} {TYPES_NAME}", where))
    _insert_above(viewer, image, layers)
    # Last, because from here on every refresh of these layers is slow.
    for layer in layers[: len(NAMES)]:
        layer.contour = 2 if max(layer.data.shape[-2:]) > WIDE_PX else 1
    if image.ndim > 2 and cells:
        for layer in layers[1:3]:
            _index_plane_in_view(viewer, layer)


def add_steps(viewer: Viewer, image: Image, plane: Plane, steps: Sequence[Step]) -> None:
    """Add a method's intermediate images, the last one on top and the only one shown."""
    layers: list[Layer] = []
    for number, step in enumerate(steps, start=1):
        data = np.array(step.image)[(np.newaxis,) * len(plane)]
        keywords = placement.over_plane(image, plane, step.image.shape[:2])
        keywords |= {"name": f"{number}. {step.name} ({image.name})"}
        rgb = step.image.ndim == 3
        layers.append(
            Labels(data, **keywords) if step.is_labels else Image(data, rgb=rgb, **keywords)
        )
    _insert_above(viewer, image, layers)
    # Only now: a layer that is added hidden has no thumbnail, and breaks napari's 3D view.
    for layer in layers[:-1]:
        layer.visible = False


def _insert_above(viewer: Viewer, image: Image, layers: Sequence[Layer]) -> None:
    """Directly above, so that whatever covers the image covers these too."""
    kept = image in viewer.layers
    start = viewer.layers.index(image) + 1 if kept else len(viewer.layers)
    for index, layer in enumerate(layers, start):
        viewer.layers.insert(index, layer)
    if kept:
        image.visible = True
        overlays.follow_visibility(image, layers)
        viewer.layers.selection.active = image


def _index_plane_in_view(viewer: Viewer, layer: Labels) -> None:
    """Ids start again in each plane, so only the rows of the plane in view may answer to one."""
    dims = viewer.dims
    axes = [f"axis_{axis}" for axis in range(layer.ndim - 2)]

    def update() -> None:
        table = layer.features
        if dims.ndim >= layer.ndim and {"label", *axes} <= set(table):
            in_view = (table[axes].to_numpy() == placement.plane_at(layer, dims.point)).all(axis=1)
            layer.features = table.assign(index=table["label"].where(in_view, -1))

    layer.events.set_data.connect(update)
    update()
