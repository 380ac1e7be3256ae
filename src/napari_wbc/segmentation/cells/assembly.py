"""Put white and red cells together into a result."""

from collections.abc import Iterable

import numpy as np

from napari_wbc.segmentation.cells.measurement import cut_by_rim, measure_cell
from napari_wbc.segmentation.cells.outlines import Outline, draw_white_cells
from napari_wbc.segmentation.cells.red_cells import split_stained, takes_every_core
from napari_wbc.segmentation.cells.red_labels import RedLabels
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.threads import in_background
from napari_wbc.types import Segmentation


def assemble(
    field: Field, parts: Mask, white_cells: Iterable[Outline]
) -> tuple[Segmentation, list[Outline]]:
    """Draw and measure the white cells, and split what else `parts` shows into red cells.

    Also gives the outline behind each of the result's cells. The red cells are drawn on a second
    core meanwhile, so `white_cells` is best a generator that does its work as it is read.
    """
    early = split_stained(field, parts) if takes_every_core(field) else None
    red_cells = in_background(lambda: RedLabels.of(field, early or split_stained(field, parts)))
    nucleus, cytoplasm, drawn = draw_white_cells(field.shape, list(white_cells))
    cells = [
        cut_by_rim(
            field,
            outline,
            measure_cell(
                nucleus, cytoplasm, label, outline.window.slices, field.scale.pixel_size_um
            ),
        )
        for label, outline in drawn.items()
    ]
    rbc, rbc_count = red_cells().without(drawn.values())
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
