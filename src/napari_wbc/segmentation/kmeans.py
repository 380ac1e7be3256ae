"""Our own pipeline: colour transfer, histogram k-means, shapes and watershed."""

from collections.abc import Sequence

import numpy as np

from napari_wbc.segmentation.field import Field
from napari_wbc.segmentation.measurement import measure_cell
from napari_wbc.segmentation.nuclei import find_nuclei
from napari_wbc.segmentation.outlines import Outline, draw_white_cells
from napari_wbc.segmentation.red_cells import find_red_cells
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.transfer import Palette, Part, classify_pixels, transfer_colors
from napari_wbc.segmentation.white_cells import outline_white_cells
from napari_wbc.types import Segmentation, Step


def segment_kmeans(
    field: Field, template: Palette, steps: list[Step] | None = None
) -> Segmentation:
    parts = classify_pixels(field.flat, field.census.rbc_density, template)
    candidates = find_nuclei(field, as_mask(parts == Part.NUCLEUS))
    if steps is not None:
        steps += color_steps(field, template, parts)
    return assemble(field, as_mask(parts != Part.GLASS), outline_white_cells(field, candidates))[0]


def color_steps(field: Field, template: Palette, parts: Mask) -> list[Step]:
    return [
        Step("even glass", field.flat),
        Step("colour transfer", transfer_colors(field.flat, field.census.rbc_density, template)),
        Step("clusters", parts, is_labels=True),
    ]


def assemble(
    field: Field, stained: Mask, white_cells: Sequence[Outline]
) -> tuple[Segmentation, list[Outline]]:
    """Draw and measure the white cells, and split what else is stained into red cells.

    Also gives the outline behind each of the result's cells.
    """
    nucleus, cytoplasm, drawn = draw_white_cells(field.shape, white_cells)
    rbc, rbc_count = find_red_cells(field, stained, drawn.values())
    cells = []
    for label, outline in drawn.items():
        region = outline.window.slices
        np.putmask(rbc[region], (nucleus[region] | cytoplasm[region]) > 0, 0)
        cells.append(measure_cell(nucleus, cytoplasm, label, region, field.scale.pixel_size_um))
    result = Segmentation(
        nucleus,
        cytoplasm,
        rbc,
        tuple(cells),
        rbc_count,
        field.scale.rbc_diameter_px,
        field.scale.pixel_size_um,
        warning=field.scale.warning,
    )
    return result, list(drawn.values())
