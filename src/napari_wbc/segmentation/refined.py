"""The default method: the k-means pipeline finds candidates, and the live network judges each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.measurement import measure_outline
from napari_wbc.segmentation.cells.nuclei import find_nuclei
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.kmeans import color_steps
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import Reading, read_crop
from napari_wbc.segmentation.network.search import area_of, read_candidates
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.segmentation.transfer import Palette, Part, classify_pixels
from napari_wbc.types import RGB, Cell, Prediction, Segmentation, Step, UnsureReason

SecondOpinion: TypeAlias = Callable[[RGB, Prediction], Prediction]
"""From a crop and the live network's prediction to a better one."""

# The smallest white cell, in red-cell areas.
_MIN_CELL_AREA = 0.6
# Past this blur, in red-cell diameters, granules and chromatin are lost.
_MAX_BLUR = 0.07


def segment_refined(
    field: Field,
    template: Palette,
    steps: list[Step] | None = None,
    second_opinion: SecondOpinion | None = None,
) -> Segmentation:
    """A `second_opinion` has the last word on each object's type, and on whether it is a cell."""
    parts = classify_pixels(field.flat, field.census.rbc_density, template)
    nuclear = as_mask(parts == Part.NUCLEUS)
    if steps is not None:
        steps += [*color_steps(field, template, parts), _candidates_step(field, nuclear)]
    judged: dict[Outline, tuple[Reading, Prediction]] = {}

    def white_cells() -> Iterator[Outline]:
        readings = [
            reading
            for reading in read_candidates(field, find_nuclei(field, nuclear))
            if reading.prediction.nucleated or area_of(field, reading) >= _MIN_CELL_AREA
        ]
        predictions = [reading.prediction for reading in readings]
        if second_opinion is not None:
            predictions = in_parallel(lambda r: second_opinion(r.crop, r.prediction), readings)
        for reading, prediction in zip(readings, predictions, strict=True):
            judged[reading.outline] = reading, prediction
            if prediction.nucleated:
                yield reading.outline

    def typed(cell: Cell, outline: Outline) -> Cell:
        reading, prediction = judged[outline]
        return _as_read(cell, reading).with_prediction(prediction)

    result, drawn = assemble(field, parts, white_cells())
    rejected = (
        typed(measure_outline(field, outline), outline).with_reason(UnsureReason.POSSIBLY_NO_CELL)
        for outline, (reading, _) in judged.items()
        if outline not in drawn and area_of(field, reading) >= _MIN_CELL_AREA
    )
    return replace(result, cells=tuple(map(typed, result.cells, drawn)), rejected=tuple(rejected))


def type_cell(field: Field, cell: Cell) -> Cell:
    """Give the live network's type to a cell that someone else has outlined."""
    return _as_read(cell, read_crop(Crop.around(field, np.array(cell.centroid))))


def with_view_reasons(cell: Cell) -> Cell:
    """The cell, unsure if its view is poor, however clear a prediction may be."""
    cell = cell.with_reason(UnsureReason.CUT_OFF, cell.cut_off)
    return cell.with_reason(UnsureReason.BLURRED, (cell.blur or 0) > _MAX_BLUR)


def _as_read(cell: Cell, reading: Reading) -> Cell:
    seen = replace(cell, embedding=reading.embedding, crop=reading.crop, blur=reading.blur)
    return with_view_reasons(seen).with_prediction(reading.prediction)


def _candidates_step(field: Field, nuclear: Mask) -> Step:
    labels = np.zeros(field.window.shape, np.uint32)
    for label, candidate in enumerate(find_nuclei(field, nuclear), 1):
        labels[tuple(field.window.locate(candidate.points).T)] = label
    return Step("candidates", labels, is_labels=True)
