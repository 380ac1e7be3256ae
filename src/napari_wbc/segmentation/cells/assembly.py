"""Put white and red cells together into a result."""

from collections.abc import Iterable

from napari_wbc.segmentation.cells.measurement import cut_by_rim, measure_cell
from napari_wbc.segmentation.cells.outlines import Outline, draw_white_cells
from napari_wbc.segmentation.cells.red_cells import split_stained, takes_every_core
from napari_wbc.segmentation.cells.red_labels import RedLabels
from napari_wbc.segmentation.compiled import compiled
from napari_wbc.segmentation.shapes import Mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.threads import in_background
from napari_wbc.types import Cell, Labels, Segmentation


def assemble(
    field: Field, parts: Mask, white_cells: Iterable[Outline]
) -> tuple[Segmentation, list[Outline]]:
    """Draw and measure the white cells, and split what else `parts` shows into red cells.

    Also gives the outline behind each of the result's cells. The red cells are drawn on a second
    core meanwhile, so `white_cells` is best a generator that does its work as it is read.
    """
    early = split_stained(field, parts) if takes_every_core(field) else None
    red_cells = in_background(lambda: RedLabels.of(field, early or split_stained(field, parts)))
    nucleus, cytoplasm, drawn = draw_white_cells(field.shape, white_cells)

    def measured(label: int) -> Cell:
        region, size_um = drawn[label].window.slices, field.scale.pixel_size_um
        cell = measure_cell(nucleus, cytoplasm, label, region, size_um)
        return cut_by_rim(field, drawn[label], cell)

    cells = in_background(lambda: tuple(map(measured, drawn)))
    rbc, rbc_count = red_cells().without(drawn.values())
    for window in (outline.window for outline in drawn.values()):
        _clear(rbc, nucleus, cytoplasm, window.top, window.left, window.bottom, window.right)
    result = Segmentation(
        nucleus,
        cytoplasm,
        rbc,
        cells(),
        rbc_count,
        field.scale.rbc_diameter_px,
        field.scale.pixel_size_um,
        warning=field.scale.warning,
    )
    return result, list(drawn.values())


@compiled
def _clear(
    rbc: Labels, nucleus: Labels, cytoplasm: Labels, top: int, left: int, bottom: int, right: int
) -> None:
    for row in range(top, bottom):
        at = row, slice(left, right)
        line, nuclei, cytoplasms = rbc[at], nucleus[at], cytoplasm[at]
        for col in range(len(line)):
            line[col] *= (nuclei[col] | cytoplasms[col]) == 0
