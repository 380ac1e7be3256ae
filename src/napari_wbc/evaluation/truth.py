"""A labelled image's pixels and masks, loaded and checked against each other."""

from dataclasses import dataclass

import numpy as np
from skimage.measure import label, regionprops

from napari_wbc.evaluation.dataset import LabeledImage
from napari_wbc.evaluation.masks import read_cell_mask, read_part_masks
from napari_wbc.evaluation.matching import Box
from napari_wbc.evaluation.metrics import Mask
from napari_wbc.io import read_image
from napari_wbc.types import RGB, Labels

SPECK_SHARE = 0.05
"""A patch under this share of a mask's largest is a slip of the brush, not one more cell."""


@dataclass(frozen=True, eq=False)
class Truth:
    """A mask that the image lacks is None."""

    rgb: RGB
    white: Mask | None
    nucleus: Mask | None
    all_cells: Mask | None
    cells: Labels | None
    """One id for each separate patch of `white`."""
    wbc_boxes: tuple[Box, ...] | None
    """The given boxes, else those of `cells`."""


def load_truth(image: LabeledImage) -> Truth:
    rgb = read_image(image.path)
    _check_marks(image, rgb.shape)
    white = nucleus = cells = None
    if image.mask:
        white, nucleus = read_part_masks(image.mask, rgb.shape)
    elif image.wbc_mask:
        white = read_cell_mask(image.wbc_mask, rgb.shape)
    boxes = image.wbc_boxes
    if white is not None:
        cells = _patches(white)
        if boxes is None:
            boxes = tuple(Box.from_bbox(region.bbox) for region in regionprops(cells))
    all_cells = read_cell_mask(image.cell_mask, rgb.shape) if image.cell_mask else None
    return Truth(rgb, white, nucleus, all_cells, cells, boxes)


def _patches(mask: Mask) -> Labels:
    patches = label(mask)
    areas = np.bincount(patches.ravel())
    areas[0] = 0
    return np.where(areas[patches] >= SPECK_SHARE * areas.max(), patches, 0).astype(np.uint32)


def _check_marks(image: LabeledImage, shape: tuple[int, ...]) -> None:
    for mark in (image.wbc_boxes, image.rbc_boxes, image.wbc_points, image.rbc_points):
        for x, y, *_ in mark or ():
            if x > shape[1] or y > shape[0]:
                raise ValueError(
                    f"{image.path}: A box or point at x {x:g}, y {y:g} lies outside the image,"
                    f" which is {shape[1]} × {shape[0]} pixels."
                )
