"""Two pipelines with their colour transfer taken out, to show what it is worth."""

from dataclasses import replace

import numpy as np

from napari_wbc import Segmentation, segment
from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.white_cells import outline_white_cells
from napari_wbc.segmentation.papers.zhang2014 import segment_zhang2014
from napari_wbc.segmentation.shapes import as_mask
from napari_wbc.segmentation.survey.census import take_census
from napari_wbc.segmentation.survey.field import survey
from napari_wbc.segmentation.survey.glass import Glass
from napari_wbc.segmentation.transfer import Part, part_image
from napari_wbc.types import RGB


def kmeans_without_transfer(rgb: RGB) -> Segmentation:
    """The camera's own hues. It keeps the exposure correction and the measured scale."""
    if (unusable := segment(rgb, method="kmeans")).reason:
        return unusable
    field = survey(rgb)
    gray = Glass(np.repeat(field.glass.colors[..., 1:2], 3, axis=2), field.shape)
    field = replace(field, glass=gray, census=take_census(rgb, gray))
    parts = part_image(field.flat, field.census.rbc_density)
    white_cells = outline_white_cells(field, as_mask(parts == Part.NUCLEUS))
    return assemble(field, parts, white_cells)[0]


def zhang_without_transfer(rgb: RGB) -> Segmentation:
    if (unusable := segment(rgb, method="kmeans")).reason:
        return unusable
    return segment_zhang2014(survey(rgb), None)
