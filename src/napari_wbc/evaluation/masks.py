"""Masks, as paint programs and other tools save them."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from napari_wbc.evaluation.metrics import Mask
from napari_wbc.io.reading import naming_errors
from napari_wbc.pixels import UnfitImageError

NUCLEUS_BY_LEVELS = {(0, 1, 2): 2, (0, 127, 255): 255, (0, 128, 255): 255}
"""Background, cytoplasm and nucleus: as numbers, or as black, grey and white."""


def read_cell_mask(path: Path, shape: tuple[int, ...]) -> Mask:
    """Where a mask is not 0."""
    return _read_values(path, shape).astype(bool)


def read_part_masks(path: Path, shape: tuple[int, ...]) -> tuple[Mask, Mask]:
    """The whole cells and their nuclei, from a mask of 0 other, 1 cytoplasm, 2 nucleus."""
    values = _read_values(path, shape)
    levels = tuple(np.unique(values).tolist())
    if levels not in (*NUCLEUS_BY_LEVELS, (0,), (0, 2)):
        shown = ", ".join(map(str, levels[:6])) + (", ..." if levels[6:] else "")
        raise ValueError(
            f"{path}: The mask holds {shown}; use 0 for background, 1 for cytoplasm and 2 for"
            " nucleus, or put masks of whole cells in wbc_masks."
        )
    return values != 0, values == NUCLEUS_BY_LEVELS.get(levels, 2)


def _read_values(path: Path, shape: tuple[int, ...]) -> NDArray[Any]:
    with naming_errors(path):
        values = tifffile.imread(path) if path.suffix.lower().startswith(".tif") else _picture(path)
        if values.ndim == 3 and values.shape[2] in (3, 4):
            values = _from_color(values)
        if values.shape != shape[:2]:
            raise UnfitImageError(
                f"The mask is {' × '.join(map(str, values.shape[::-1]))} pixels, but its image is"
                f" {shape[1]} × {shape[0]}."
            )
        if values.all():
            raise UnfitImageError("The mask has no background; that must be 0, or black.")
    return values


def _picture(path: Path) -> NDArray[Any]:
    with Image.open(path) as image:
        if image.format == "JPEG":
            raise UnfitImageError("JPEG changes a mask's values; save it as PNG or TIFF.")
        if image.mode not in ("P", "LA"):
            return np.array(image)
        colors = np.array(image.convert("RGBA"))
        # A coloured palette only displays the indices; a grey one holds the values themselves.
        return np.array(image) if np.ptp(colors[..., :3], axis=2).any() else colors


def _from_color(colors: NDArray[Any]) -> NDArray[Any]:
    values: NDArray[Any] = colors[..., :3].max(axis=2)
    if colors.shape[2] == 4 and not colors[..., 3].all():
        values = np.where(colors[..., 3], values, 0)
        if colors[..., 3].any() and not values.any():
            raise UnfitImageError("The mask is black on transparent; cells must not be 0.")
    return values
