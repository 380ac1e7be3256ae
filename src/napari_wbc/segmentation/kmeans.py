"""Our own pipeline: colour transfer, histogram k-means, shapes and watershed."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from napari_wbc.segmentation.field import Field
from napari_wbc.segmentation.measurement import measure_cell
from napari_wbc.segmentation.outlines import Outline, draw_white_cells
from napari_wbc.segmentation.red_cells import draw_red_cells, split_stained
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.transfer import Palette, Part, classify_pixels, transfer_colors
from napari_wbc.segmentation.white_cells import outline_white_cells
from napari_wbc.types import Segmentation, Step


def segment_kmeans(
    field: Field, template: Palette, steps: list[Step] | None = None
) -> Segmentation:
    parts = classify_pixels(field.flat, field.census.rbc_density, template)
    if steps is not None:
        steps += color_steps(field, template, parts)
    white_cells = outline_white_cells(field, as_mask(parts == Part.NUCLEUS))
    return assemble(field, as_mask(parts != Part.GLASS), white_cells)[0]


def color_steps(field: Field, template: Palette, parts: Mask) -> list[Step]:
    return [
        Step("even glass", field.flat),
        Step("colour transfer", transfer_colors(field.flat, field.census.rbc_density, template)),
        Step("clusters", parts, is_labels=True),
    ]


def assemble(
    field: Field, stained: Mask, white_cells: Iterable[Outline]
) -> tuple[Segmentation, list[Outline]]:
    """Draw and measure the white cells, and split what else is stained into red cells.

    Also gives the outline behind each of the result's cells. The red cells are split on a second
    core meanwhile, so `white_cells` is best a generator that does its work as it is read.
    """
    with ThreadPoolExecutor(1, "red cells") as second_core:
        regions = second_core.submit(split_stained, field, stained)
        nucleus, cytoplasm, drawn = draw_white_cells(field.shape, list(white_cells))
        red_cells = second_core.submit(draw_red_cells, field, regions.result(), drawn.values())
        cells = [
            measure_cell(
                nucleus, cytoplasm, label, outline.window.slices, field.scale.pixel_size_um
            )
            for label, outline in drawn.items()
        ]
    rbc, rbc_count = red_cells.result()
    for outline in drawn.values():
        region = outline.window.slices
        np.putmask(rbc[region], (nucleus[region] | cytoplasm[region]) > 0, 0)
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
