"""The default method: the k-means pipeline finds candidates, and the cell network judges each."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.measurement import measure_outline
from napari_wbc.segmentation.cells.nuclei import Candidate, find_nuclei
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.kmeans import color_steps
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.network.reading import Reading, read_crop
from napari_wbc.segmentation.network.typing_layer import Call
from napari_wbc.segmentation.shapes import Mask, as_mask
from napari_wbc.segmentation.survey.field import Field
from napari_wbc.segmentation.survey.scale import choose_scale
from napari_wbc.segmentation.transfer import Palette, Part, classify_pixels
from napari_wbc.types import Cell, Segmentation, Step

# A nucleated red cell's nucleus can be as small as a large platelet, but is far denser.
_MIN_DENSE_AREA, _DENSE_SCORE = 0.2, 4.5
# In red-cell areas: any other nucleus, and the smallest white cell.
_MIN_NUCLEUS_AREA, _MIN_CELL_AREA = 0.3, 0.6
# A cell further than this from the crop's middle, in red-cell diameters, is read again.
_OFF_CENTER = 0.45
# One that does not fit in its crop is read again, in a crop this much wider.
_STEP_BACK = 1.3
# An outline that is this much inside another is the same cell, found from another lobe.
_SAME_CELL = 0.4
# With less evidence than this the scale rests on the white cell, which the network measures better.
_ONE_RED_CELL = 0.6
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
        for reading in _read_candidates(field, find_nuclei(field, nuclear)):
            readings[reading.outline] = reading
            if reading.call.nucleated:
                yield reading.outline

    result, drawn = assemble(field, parts, white_cells())
    cells = (
        _typed(cell, readings[outline]) for cell, outline in zip(result.cells, drawn, strict=True)
    )
    rejected = (
        replace(_typed(measure_outline(field, reading.outline), reading), unsure=True)
        for reading in readings.values()
        if reading.outline not in drawn and _area(field, reading) >= _MIN_CELL_AREA
    )
    return replace(result, cells=tuple(cells), rejected=tuple(rejected))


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


def _read_candidates(field: Field, candidates: list[Candidate]) -> list[Reading]:
    """One reading for each object, from top to bottom.

    A candidate may be one lobe of a cell that is read already, or two cells that touch, so each
    is cut down to what no outline explains yet.
    """
    readings: list[Reading] = []
    explained = np.zeros(field.window.shape, bool)
    waiting = sorted((c for c in candidates if _may_be_a_nucleus(c)), key=lambda c: c.area)
    while waiting:
        candidate = waiting.pop()
        pixels = field.window.locate(candidate.points)
        if (done := explained[tuple(pixels.T)]).any():
            rest = [c for c in _parts_of(field, pixels[~done]) if c.area >= _MIN_NUCLEUS_AREA]
            waiting += rest
            continue
        reading = _read_centered(field, candidate)
        body = tuple(field.window.locate(reading.outline.points()).T)
        if not len(body[0]) or explained[body].mean() > _SAME_CELL:
            continue
        explained[body] = True
        readings.append(reading)
        if reading.call.nucleated and explained[tuple(pixels.T)].any():
            waiting.append(candidate)
    return sorted(readings, key=lambda r: (r.outline.window.top, r.outline.window.left))


def _may_be_a_nucleus(candidate: Candidate) -> bool:
    dense = candidate.score >= _DENSE_SCORE
    return candidate.area >= (_MIN_DENSE_AREA if dense else _MIN_NUCLEUS_AREA)


def _parts_of(field: Field, pixels: NDArray[np.intp]) -> list[Candidate]:
    if not len(pixels):
        return []
    corner = pixels.min(axis=0) - 2
    mask = np.zeros(pixels.max(axis=0) - corner + 3, np.uint8)
    mask[tuple((pixels - corner).T)] = 1
    return find_nuclei(field, mask, corner.tolist())


def _read_centered(field: Field, candidate: Candidate) -> Reading:
    """Read again where the first outline shows that the crop's place or scale was wrong."""
    reading = read_crop(Crop.around(field, candidate.center))
    if not len(points := reading.outline.points()):
        return reading
    center, rbc_px = points.mean(axis=0), field.scale.rbc_diameter_px
    if field.census.rbc_evidence < _ONE_RED_CELL:
        census = replace(field.census, wbc_diameter_px=np.sqrt(_area(field, reading)) * rbc_px)
        scale = choose_scale(census, None) or field.scale
        again = read_crop(Crop.around(field.rescaled(scale.rbc_diameter_px), center))
        # A true size helps to type the cell, but its outline is best at the size the network knows.
        return replace(reading, outline=again.outline) if field.scale.pixel_size_um else again
    if reading.overflows:
        return read_crop(Crop.around(field.rescaled(_STEP_BACK * rbc_px), center))
    if np.linalg.norm(center - candidate.center) > _OFF_CENTER * rbc_px:
        return read_crop(Crop.around(field, center))
    return reading


def _area(field: Field, reading: Reading) -> float:
    """In red-cell areas."""
    rbc_px = field.scale.rbc_diameter_px * reading.outline.window.zoom
    return float(np.count_nonzero(reading.outline.cell > 0) / (np.pi / 4 * rbc_px**2))


def _candidates_step(field: Field, nuclear: Mask) -> Step:
    labels = np.zeros(field.window.shape, np.uint32)
    for label, candidate in enumerate(find_nuclei(field, nuclear), 1):
        labels[tuple(field.window.locate(candidate.points).T)] = label
    return Step("candidates", labels, is_labels=True)
