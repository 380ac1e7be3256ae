"""`examine` and `measure`: a still image's cells, with the classifier's types."""

from dataclasses import replace

from numpy.typing import ArrayLike

from napari_wbc.classification.blasts import BlastEvidence, among_blasts
from napari_wbc.classification.classifier import classify, second_opinion
from napari_wbc.segmentation import Template
from napari_wbc.segmentation.api import checked_frame, run_method
from napari_wbc.segmentation.cells.foreign_masks import cell_regions, matching_labels
from napari_wbc.segmentation.cells.measurement import measure_cell
from napari_wbc.segmentation.leukemia import checked_survey
from napari_wbc.segmentation.refined import type_cell
from napari_wbc.segmentation.survey.usability import UnusableFieldError
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import DEFAULT_METHOD, Cell, Frame, Segmentation


def examine(
    image: ArrayLike | Frame,
    *,
    pixel_size_um: float | None = None,
    method: str = DEFAULT_METHOD,
    template: ArrayLike | Template | None = None,
) -> Segmentation:
    """Segment a field of a stained blood smear, and type each cell with the classifier.

    This is `segment` with better types, and slower by the cell. Use it for still images.

    Parameters
    ----------
    image, pixel_size_um, method, template
        As for `segment`. Only the method `refined` uses the classifier.

    Returns
    -------
    Segmentation
        Each cell has the predictions of both networks, and says in `unsure_reasons` why a person
        must look at it. The classifier also decides whether a doubtful object is a cell.

    Examples
    --------
    >>> from napari_wbc.simulator import Slide
    >>> slide = Slide(seed=1, shares={"eosinophil": 1})
    >>> place_um = slide.white_cells_near((0, 0), radius_um=300)[0].position_um
    >>> [str(cell.cell_type) for cell in examine(slide.render(place_um, (300, 300), 0.12)).cells]
    ['eosinophil']
    """
    field = run_method(image, pixel_size_um, method, template, second_opinion=second_opinion)
    if field.rbc_diameter_px is None:
        return field
    return replace(field, cells=_judged_together(field.cells, field.rbc_diameter_px))


def measure(
    image: ArrayLike | Frame,
    nucleus: ArrayLike,
    cytoplasm: ArrayLike,
    *,
    pixel_size_um: float | None = None,
) -> tuple[Cell, ...]:
    """Measure the cells in anyone's masks, painted or another tool's, and type them.

    Parameters
    ----------
    image, pixel_size_um
        As for `segment`.
    nucleus, cytoplasm
        Label images in which a cell has one id in both, or plain binary masks, in which each
        connected patch is a cell. Where they overlap, the nucleus wins.

    Returns
    -------
    tuple of Cell
        With the classifier's types, or `unknown` where the image is no smear.
    """
    frame = checked_frame(image, pixel_size_um)
    nuclei, cytoplasms = matching_labels(nucleus, cytoplasm, frame.rgb.shape[:2])
    try:
        field = checked_survey(frame)
    except UnusableFieldError:
        field = None
    trusted_um = field.scale.pixel_size_um if field else frame.pixel_size_um
    cells = tuple(
        measure_cell(nuclei, cytoplasms, label, region, trusted_um)
        for label, region in cell_regions(nuclei, cytoplasms).items()
    )
    if field is None:
        return cells
    typed = tuple(in_parallel(lambda cell: classify(type_cell(field, cell)), cells))
    return _judged_together(typed, field.scale.rbc_diameter_px)


def _judged_together(cells: tuple[Cell, ...], rbc_diameter_px: float) -> tuple[Cell, ...]:
    suspected = BlastEvidence.of(cells).suggests_blasts
    return tuple(among_blasts(cell, rbc_diameter_px, suspected=suspected) for cell in cells)
