"""Blood-smear screening: nucleus, cytoplasm and red cells from a microscope's field.

Importing this needs neither Qt nor napari.
"""

from napari_wbc.io import read_frames, read_image
from napari_wbc.segmentation import Template, color_transfer, intermediate_images, measure, segment
from napari_wbc.types import Cell, CellType, Frame, Method, Segmentation, Step

__all__ = [
    "Cell",
    "CellType",
    "Frame",
    "Method",
    "Segmentation",
    "Step",
    "Template",
    "color_transfer",
    "intermediate_images",
    "measure",
    "read_frames",
    "read_image",
    "segment",
]
