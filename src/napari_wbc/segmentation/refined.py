"""The default method: the k-means pipeline finds candidates, and the cell network judges each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.measurement import measure_outline
from napari_wbc.segmentation.cells.nuclei import find_nuclei
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.kmeans import color_steps
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import Reading, read_crop
from napari_wbc.segmentation.network.search import area_of, read_candidates
from napari_wbc.segmentation.network.typing_layer import Call
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.transfer import Palette, Part, classify_pixels
from napari_wbc.types import Cell, CellType, Segmentation, Step

# The smallest white cell, in red-cell areas.
_MIN_CELL_AREA = 0.6
# Half of all lymphocytes have a smaller nucleus than this, and hardly any blast.
_LARGE_NUCLEUS_AREA = 1.45
# Past this blur, in red-cell diameters, granules and chromatin are lost.
_MAX_BLUR = 0.07


def segment_refined(
    field: Field, template: Palette, steps: list[Step] | None = None
) -> Segmentation:
    parts = classify_pixels(field.flat, field.census.rbc_density, template)
    nuclear = as_mask(parts == Part.NUCLEUS)
    if steps is not None:
        steps += [*color_steps(field, template, parts), _candidates_step(field, nuclear)]
    readings: dict[Outline, Reading] = {}

    def white_cells() -> Iterator[Outline]:
        for reading in read_candidates(field, find_nuclei(field, nuclear)):
            readings[reading.outline] = reading
            if reading.call.nucleated:
                yield reading.outline

    result, drawn = assemble(field, parts, white_cells())
    cells = [
        _typed(cell, readings[outline]) for cell, outline in zip(result.cells, drawn, strict=True)
    ]
    rejected = (
        replace(_typed(measure_outline(field, reading.outline), reading), unsure=True)
        for reading in readings.values()
        if reading.outline not in drawn and area_of(field, reading) >= _MIN_CELL_AREA
    )
    return replace(result, cells=_among_blasts(field, cells), rejected=tuple(rejected))


def type_cell(field: Field, cell: Cell) -> Cell:
    """Type a cell that someone else has outlined."""
    return _typed(cell, read_crop(Crop.around(field, np.array(cell.centroid))))


def with_call(cell: Cell, call: Call) -> Cell:
    """The cell with this type. A poor view leaves it unsure, however clear the call."""
    poor_view = cell.cut_off or (cell.blur or 0) > _MAX_BLUR
    return replace(
        cell, cell_type=call.cell_type, confidence=call.confidence, unsure=call.unsure or poor_view
    )


def _typed(cell: Cell, reading: Reading) -> Cell:
    seen = replace(cell, embedding=reading.embedding, crop=reading.crop, blur=reading.blur)
    return with_call(seen, reading.call)


def _among_blasts(field: Field, cells: list[Cell]) -> tuple[Cell, ...]:
    """Where there is a blast, a lymphocyte with a large nucleus may well be another."""
    if not any(cell.cell_type is CellType.BLAST and not cell.cut_off for cell in cells):
        return tuple(cells)
    large_px = _LARGE_NUCLEUS_AREA * np.pi / 4 * field.scale.rbc_diameter_px**2
    return tuple(
        replace(cell, unsure=True)
        if cell.cell_type is CellType.LYMPHOCYTE and cell.nucleus_area_px > large_px
        else cell
        for cell in cells
    )


def _candidates_step(field: Field, nuclear: Mask) -> Step:
    labels = np.zeros(field.window.shape, np.uint32)
    for label, candidate in enumerate(find_nuclei(field, nuclear), 1):
        labels[tuple(field.window.locate(candidate.points).T)] = label
    return Step("candidates", labels, is_labels=True)
