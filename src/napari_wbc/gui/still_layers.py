"""Layers that are made once and then belong to the user: snaps, outlines, intermediate images."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from numpy.typing import NDArray
from qtpy.QtCore import QCoreApplication

from napari_wbc.gui import layer_updates, overlays, placement
from napari_wbc.gui.files.remeasuring import Remeasuring
from napari_wbc.gui.files.selection import STEP
from napari_wbc.gui.mask_layer import MaskLayer
from napari_wbc.gui.overlays import NAMES, ROLE, TYPES_NAME, PlacedCells
from napari_wbc.gui.responsive import Steps, copied
from napari_wbc.io.exports.overlay import line_px
from napari_wbc.types import Step
from napari_wbc.workflows.analysis import Result
from napari_wbc.workflows.images.opening import Opened
from napari_wbc.workflows.images.stacks import Plane


def image_layer(rgb: NDArray[np.uint8], pixel_size_um: float | None, name: str) -> Image:
    return Image(rgb, rgb=True, name=name, **placement.of_pixels(pixel_size_um, rgb.ndim - 1))


def layers_of(opened: Opened) -> list[Layer]:
    """A file's image and its three masks, for napari to add."""
    image = image_layer(opened.rgb, opened.pixel_size_um, opened.name)
    masks = []
    for mask in NAMES:
        QCoreApplication.processEvents()
        masks.append(layer := _mask_layer(image, mask, opened.masks[mask], opened.cells))
        layer.contour = line_px(layer.data.shape)
    _join(image, masks)
    return [image, *masks]


def add_opened(viewer: Viewer, opened: Opened) -> Steps:
    image = viewer.add_layer(image_layer(opened.rgb, opened.pixel_size_um, opened.name))
    placement.bring_into_view(viewer, image)
    yield
    if opened.masks:
        yield from add_outlines(viewer, image, opened.masks, opened.cells)


def add_snap(viewer: Viewer, image: Image, result: Result, under: Sequence[Layer]) -> Steps:
    """Name and add a frame's layer with its outlines: on top, or beneath the layers `under`."""
    names = (f"snap {number}" for number in itertools.count(1))
    taken = [layer.name + " " for layer in viewer.layers]
    image.name = next(name for name in names if not any(t.startswith(name + " ") for t in taken))
    selected = set(viewer.layers.selection)
    covering = [index for index, layer in enumerate(viewer.layers) if layer in under]
    viewer.layers.insert(min(covering, default=len(viewer.layers)), image)
    if not under:
        placement.bring_into_view(viewer, image)
    masks = {}
    for mask in NAMES:
        masks[mask] = yield from copied(getattr(result.segmentation, mask))
    cells = [((), cell) for cell in result.segmentation.cells]
    yield from add_outlines(viewer, image, masks, cells)
    if under:
        viewer.layers.selection = selected & set(viewer.layers)


def add_outlines(
    viewer: Viewer, image: Image, masks: Mapping[str, NDArray[Any]], cells: PlacedCells
) -> Steps:
    """Add an image's masks and types, named after it and lying exactly on it."""
    layers = []
    for mask in NAMES:
        yield
        layers.append(_mask_layer(image, mask, masks[mask], cells))
    yield
    if typed := overlays.typed(cells):
        name = f"{image.name} {TYPES_NAME}"
        layers.append(overlays.types_layer(typed, masks["rbc"].shape, name, placement.on(image)))
    for layer in _inserted_above(viewer, image, layers):
        # Only now, because adding a layer draws it more than once.
        if isinstance(layer, Labels):
            yield
            layer.contour = line_px(layer.data.shape)
        yield
    _join(image, layers)


def add_steps(viewer: Viewer, image: Image, plane: Plane, steps: Sequence[Step]) -> Steps:
    """Add a method's intermediate images, the last one on top and the only one shown."""
    layers: list[Layer] = []
    for number, step in enumerate(steps, start=1):
        data = np.array(step.image)[(np.newaxis,) * len(plane)]
        keywords = placement.over_plane(image, plane, step.image.shape[:2])
        keywords |= {"name": f"{number}. {step.name} ({image.name})", "metadata": {ROLE: STEP}}
        rgb = step.image.ndim == 3
        layers.append(
            MaskLayer(data, **keywords) if step.is_labels else Image(data, rgb=rgb, **keywords)
        )
        yield
    for layer in _inserted_above(viewer, image, layers):
        yield
        # Only now: a layer that is added hidden has no thumbnail, and breaks napari's 3D view.
        layer.visible = layer is layers[-1]
        yield
    overlays.follow_visibility(image, layers)


def _mask_layer(image: Image, mask: str, data: NDArray[Any], cells: PlacedCells) -> Labels:
    name = f"{image.name} {NAMES[mask]}"
    layer = overlays.mask_layer(mask, data, placement.on(image), name=name, opacity=1.0)
    if mask != "rbc":
        layer.features = overlays.features(cells)
        if layer.ndim > 2:
            _index_plane_in_view(layer)
    return layer


def _join(image: Image, layers: Sequence[Layer]) -> None:
    """`layers` are the masks, and then the types if there are any."""
    _, cytoplasm, nucleus, *types = layers
    overlays.follow_visibility(image, layers)
    Remeasuring(image, [cytoplasm, nucleus], next(iter(types), None))


def _inserted_above(viewer: Viewer, image: Image, layers: Iterable[Layer]) -> Iterator[Layer]:
    """Directly above, so that whatever covers the image covers these too."""
    below = image
    image.visible = True
    for layer in layers:
        index = viewer.layers.index(below) + 1 if below in viewer.layers else len(viewer.layers)
        layer_updates.insert(viewer.layers, index, layer, select=False)
        yield (below := layer)
    if image in viewer.layers:
        viewer.layers.selection.active = image


def _index_plane_in_view(layer: Labels) -> None:
    """Ids start again in each plane, so only the rows of the plane in view may answer to one."""
    axes = [f"axis_{axis}" for axis in range(layer.ndim - 2)]

    def update() -> None:
        table = layer.features
        if {"label", *axes} <= set(table):
            in_view = (table[axes].to_numpy() == placement.plane_in_view(layer)).all(axis=1)
            layer.features = table.assign(index=table["label"].where(in_view, -1))

    layer.events.set_data.connect(update)
    update()
