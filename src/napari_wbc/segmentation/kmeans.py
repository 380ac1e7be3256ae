"""Our own pipeline: colour transfer, histogram k-means, shapes and watershed."""

from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.white_cells import outline_white_cells
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.transfer import Palette, Part, classify_pixels, transfer_colors
from napari_wbc.types import Segmentation, Step


def segment_kmeans(
    field: Field, template: Palette, steps: list[Step] | None = None
) -> Segmentation:
    parts = classify_pixels(field.flat, field.census.rbc_density, template)
    if steps is not None:
        steps += color_steps(field, template, parts)
    white_cells = outline_white_cells(field, as_mask(parts == Part.NUCLEUS))
    return assemble(field, parts, white_cells)[0]


def color_steps(field: Field, template: Palette, parts: Mask) -> list[Step]:
    return [
        Step("even glass", field.flat),
        Step("colour transfer", transfer_colors(field.flat, field.census.rbc_density, template)),
        Step("clusters", parts, is_labels=True),
    ]
