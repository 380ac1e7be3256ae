"""Where a layer lies in napari's world, and what its scale says about the pixels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from napari_wbc.workflows.images.stacks import Plane, Stack

Placement = dict[str, Any]
"""Keywords for a layer's constructor."""

# The share of the canvas that napari's own "reset view" fills.
FILLED = 0.95


def of_pixels(pixel_size_um: float | None, ndim: int = 2) -> Placement:
    return {
        "scale": (1,) * (ndim - 2) + (pixel_size_um or 1,) * 2,
        "units": ("pixel",) * (ndim - 2) + ("um" if pixel_size_um else "pixel",) * 2,
    }


def on(layer: Layer) -> Placement:
    """Exactly on a layer."""
    names = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
    return {name: getattr(layer, name) for name in names} | {"affine": layer.affine.affine_matrix}


def over_plane(layer: Image, plane: Plane, shape: tuple[int, ...]) -> Placement:
    """For an image of (rows, cols) `shape` that spans one plane of a layer in other pixels."""
    factor = np.ones(layer.ndim)
    factor[-2:] = np.divide(layer.level_shapes[0][-2:], shape)
    # A layer is placed by the centre of its first pixel, which moves as the pixel grows.
    first_pixel = (*plane, *(factor[-2:] - 1) / 2)
    translate = layer.affine.inverse(layer.data_to_world(first_pixel))
    return on(layer) | {"scale": layer.scale * factor, "translate": translate}


def plane_at(layer: Layer, world_point: tuple[float, ...]) -> Plane:
    """The plane of a layer that is nearest to where the sliders stand."""
    index = np.round(layer.world_to_data(world_point)[:-2])
    last = np.subtract(layer.level_shapes[0][:-2], 1)
    return tuple(int(i) for i in np.clip(index, 0, last))


def plane_in_view(layer: Layer) -> Plane:
    """The plane that a layer shows. An axis along which it is seen gives -1."""
    return tuple(np.nan_to_num(layer._data_slice.point[:-2], nan=-1).round().astype(int).tolist())


def bring_into_view(viewer: Viewer, layer: Layer) -> None:
    """Fit the view to a layer. napari's own fails beside a stack, and ignores the scene's units."""
    corners = np.zeros((2, viewer.dims.ndim))
    corners[:, -layer.ndim :] = layer.extent.world
    if scene_units := viewer.layers.extent.units:
        pairs = zip(layer.units, scene_units[-layer.ndim :], strict=True)
        corners[:, -layer.ndim :] *= [(1 * own).m_as(scene) for own, scene in pairs]
    first, last = corners[:, viewer.dims.displayed[-2:]]
    if viewer.dims.ndisplay == 2 and (last > first).all():
        canvas_px = viewer.canvas.viewbox_size(viewer.layers)
        viewer.scene.camera.center = tuple((first + last) / 2)
        viewer.scene.camera.zoom = FILLED * min(canvas_px / (last - first))


def pixels_of(layer: Layer | None) -> Stack:
    """The pixels of an RGB image layer, at full resolution. Raises ValueError for any other."""
    if not isinstance(layer, Image):
        raise ValueError("Select one image layer in the layer list first.")
    data = layer.data[0] if layer.multiscale else layer.data
    check_rgb(layer.name, layer.rgb, data.shape)
    return Stack(data, pixel_size_um(layer.scale, layer.units))


def check_rgb(name: str, is_rgb: bool, shape: Sequence[int]) -> None:
    if not is_rgb:
        raise ValueError(
            f"{name} is not an RGB image: its shape is {tuple(shape)}, and cells are told apart by"
            " colour."
        )


def is_to_scale(layer: Layer) -> bool:
    return pixel_size_um(layer.scale, layer.units) is not None


def pixel_size_um(scale: Sequence[float], units: Sequence[Any]) -> float | None:
    """From a layer's scale, if its units are a length."""
    sides = [abs(size) * unit for size, unit in zip(scale, units, strict=True)][-2:]
    if not all(side.is_compatible_with("um") for side in sides):
        return None
    return math.sqrt(math.prod(side.m_as("um") for side in sides))
