"""Arrays in, arrays out: from a field of a smear to its labelled cells."""

from napari_wbc.segmentation.api import color_transfer, intermediate_images, segment
from napari_wbc.segmentation.template import Template

__all__ = ["Template", "color_transfer", "intermediate_images", "segment"]
