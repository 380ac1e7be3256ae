"""Which layers belong together, and their contents as something to measure or save."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer

from napari_wbc.gui import placement
from napari_wbc.gui.live_layers import LiveLayers
from napari_wbc.gui.overlays import NAMES, ROLE
from napari_wbc.io.tables import cell_table
from napari_wbc.workflows.images.painted import Painted
from napari_wbc.workflows.images.stacks import Stack

LayerData = tuple[Any, dict[str, Any], str]
"""A layer as napari gives it to a writer: its data, its settings and its kind."""

STEP = "step"
"""The role of an intermediate image, which lies between an image and its masks."""

WORDS = {"nucle": "nucleus", "cytoplasm": "cytoplasm", "rbc": "rbc", "red cell": "rbc"}
"""What a layer that is not ours is taken for, by the last of these in its name."""


def selected_image(viewer: Viewer) -> Image | None:
    """The selected image; or for a mask or points, the image that they lie on."""
    active = viewer.layers.selection.active
    return active if isinstance(active, Image) else selected_field(viewer)


def selected_field(viewer: Viewer) -> Image | None:
    """The same, but an intermediate image stands for the image that it was made from."""
    layers, active = list(viewer.layers), viewer.layers.selection.active
    below = [] if active is None else layers[layers.index(active) :: -1]
    return next(filter(_is_field, below), None)


def masks_on(viewer: Viewer, image: Image) -> list[Labels]:
    """One layer for each mask that the image has: the selected one, or else the newest."""
    above = list(viewer.layers)[viewer.layers.index(image) + 1 :]
    masks: dict[str, Labels] = {}
    for layer in takewhile(lambda layer: not _is_field(layer), above):
        mask = isinstance(layer, Labels) and _mask_of(layer.name, layer.metadata)
        if mask and (mask not in masks or layer in viewer.layers.selection):
            masks[mask] = layer
    if not masks:
        raise ValueError(f"{image.name} has no outlines yet; segment it first.")
    return list(masks.values())


def painted(layers: Sequence[LayerData]) -> Painted:
    """From one image and its masks."""
    ((pixels, image),) = [(data, meta) for data, meta, kind in layers if kind == "image"]
    pixels = _finest(pixels, image)
    placement.check_rgb(image["name"], image["rgb"], pixels.shape)
    masks, rows = {}, []
    for data, meta in ((data, meta) for data, meta, kind in layers if kind == "labels"):
        mask, labels = _mask_of(meta["name"], meta["metadata"]), _finest(data, meta)
        if mask is None:
            raise ValueError(
                f"What does {meta['name']} hold? Put nucleus, cytoplasm or RBC in its name, or save"
                " without it."
            )
        if mask in masks:
            raise ValueError(f"Two of the layers are {NAMES[mask]} masks; select only one.")
        if labels.shape != pixels.shape[:-1]:
            raise ValueError(
                f"{meta['name']} has shape {labels.shape}, but {image['name']} has"
                f" {pixels.shape[:-1]}."
            )
        masks[mask] = labels
        if set(cell_table([])) <= set(meta["features"]):
            rows += meta["features"].to_dict("records")
    size_um = placement.pixel_size_um(image["scale"], image["units"])
    return Painted(Stack(pixels, size_um), masks, rows)


def snapshot(layers: Sequence[LayerData]) -> list[LayerData]:
    """With contents that Live will not write over."""
    return [(LiveLayers.lasting(data), meta, kind) for data, meta, kind in layers]


def _finest(data: Any, meta: dict[str, Any]) -> Any:
    return data[0] if meta["multiscale"] else data


def _is_field(layer: Layer) -> bool:
    return isinstance(layer, Image) and layer.metadata.get(ROLE) != STEP


def _mask_of(name: str, metadata: dict[str, Any]) -> str | None:
    if role := metadata.get(ROLE):
        return role if role in NAMES else None
    words = re.findall("|".join(WORDS), name.lower())
    return WORDS[words[-1]] if words else None
