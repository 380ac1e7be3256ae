"""One image's segmentation, scored against its labels."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from skimage.measure import regionprops

from napari_wbc.evaluation.dataset import NO_CELL, PLATELET, LabeledImage
from napari_wbc.evaluation.matching import Box, Detection, Find, Point, match_boxes, match_points
from napari_wbc.evaluation.metrics import Mask, OutlineErrors, Share, dice, outline_errors
from napari_wbc.evaluation.truth import Truth, load_truth
from napari_wbc.types import RGB, Cell, Labels, Segmentation

Segmenter: TypeAlias = Callable[[RGB], Segmentation]
Part: TypeAlias = Literal["nucleus", "cytoplasm", "cell"]
PARTS: tuple[Part, ...] = ("nucleus", "cytoplasm", "cell")

CENTER_SHARE = 0.1
"""A crop's subject lies within this share of the shorter side from its centre."""


@dataclass(frozen=True)
class CellScore:
    """How one cell of a mask was outlined."""

    dice: Mapping[Part, float]
    errors: OutlineErrors | None
    """None where no cell of ours touches it: the errors are then infinite."""


@dataclass(frozen=True)
class ImageScore:
    """Whatever the image has no labels for is None or empty."""

    image: LabeledImage
    cells: tuple[Cell, ...]
    """Every cell found."""
    main_cell: Cell | None
    """The one that stands for the image's type."""
    dice: Mapping[Part, float]
    outlines: tuple[CellScore, ...]
    all_cells_dice: float | None
    white_cells: Detection | None
    red_cells: Detection | None
    white_points: Share
    red_points: Share
    reason: str | None

    @property
    def called(self) -> str:
        return self.main_cell.cell_type.value if self.main_cell else NO_CELL

    @property
    def right(self) -> bool:
        """Whether `called` is the image's type. For a platelet, no cell is the right call."""
        return self.called == {PLATELET: NO_CELL}.get(self.image.cell_type, self.image.cell_type)

    @property
    def unsure(self) -> bool:
        return self.main_cell is not None and self.main_cell.unsure


def score_image(image: LabeledImage, segmenter: Segmenter) -> ImageScore:
    """Segment and score one image. A segmenter that resizes it is scored at the labels' size."""
    truth = load_truth(image)
    shape = truth.rgb.shape
    result = at_shape(segmenter(truth.rgb), shape)
    white = np.maximum(result.nucleus, result.cytoplasm)
    return ImageScore(
        image=image,
        cells=result.cells,
        main_cell=_main_cell(result.cells, white, truth.white, image.cell_type),
        dice=_dice(truth.white, truth.nucleus, white, result.nucleus),
        outlines=_outlines(truth, white, result.nucleus),
        all_cells_dice=None
        if truth.all_cells is None
        else dice((white > 0) | (result.rbc > 0), truth.all_cells),
        white_cells=None
        if truth.wbc_boxes is None
        else match_boxes([_find(cell) for cell in result.cells], truth.wbc_boxes, shape),
        red_cells=None
        if image.rbc_boxes is None
        else match_boxes(
            [_find(region) for region in regionprops(result.rbc)], image.rbc_boxes, shape
        ),
        white_points=match_points(white, image.wbc_points or ()),
        red_points=match_points(result.rbc, image.rbc_points or ()),
        reason=result.reason,
    )


def at_shape(result: Segmentation, shape: tuple[int, ...]) -> Segmentation:
    """The labels, centroids and boxes, stretched over an image of this shape."""
    if result.nucleus.shape == shape[:2]:
        return result
    zoom = np.divide(shape[:2], result.nucleus.shape)
    nearest = np.ix_(*(((np.arange(shape[i]) + 0.5) / zoom[i]).astype(int) for i in range(2)))
    cells = tuple(
        replace(
            cell,
            centroid=tuple((np.add(cell.centroid, 0.5) * zoom - 0.5).tolist()),
            bbox=tuple(np.rint(np.tile(zoom, 2) * cell.bbox).astype(int).tolist()),
        )
        for cell in result.cells
    )
    return replace(
        result,
        nucleus=result.nucleus[nearest],
        cytoplasm=result.cytoplasm[nearest],
        rbc=result.rbc[nearest],
        cells=cells,
    )


def _find(cell: Cell) -> Find:
    return Find(Point(cell.centroid[1], cell.centroid[0]), Box.from_bbox(cell.bbox))


def _overlapping(white: Labels, true: Mask) -> Mask:
    """Only our cells that touch the true mask, so that an unlabelled neighbour costs nothing."""
    return np.isin(white, np.setdiff1d(white[true], [0]))


def _dice(
    true: Mask | None, true_nucleus: Mask | None, white: Labels, nucleus: Labels
) -> dict[Part, float]:
    if true is None or not true.any():
        return {}
    found = _overlapping(white, true)
    scores: dict[Part, float] = {}
    if true_nucleus is not None:
        scores["nucleus"] = dice(found & (nucleus > 0), true & true_nucleus)
        scores["cytoplasm"] = dice(found & (nucleus == 0), true & ~true_nucleus)
    scores["cell"] = dice(found, true)
    return scores if found.any() else dict.fromkeys(scores, 0.0)


def _outlines(truth: Truth, white: Labels, nucleus: Labels) -> tuple[CellScore, ...]:
    if truth.cells is None:
        return ()
    scores = []
    for region in regionprops(truth.cells):
        true = truth.cells == region.label
        found = _overlapping(white, true)
        errors = outline_errors(found, true) if found.any() else None
        scores.append(CellScore(_dice(true, truth.nucleus, white, nucleus), errors))
    return tuple(scores)


def _main_cell(
    cells: tuple[Cell, ...], white: Labels, true: Mask | None, cell_type: str
) -> Cell | None:
    center = Point((white.shape[1] - 1) / 2, (white.shape[0] - 1) / 2)
    under_mask = white[true] if true is not None else np.empty(0)

    def distance_px(cell: Cell) -> float:
        return math.dist(_find(cell).centroid, center)

    if cell_type == PLATELET:
        cells = tuple(
            cell
            for cell in cells
            if _find(cell).box.holds(center) or distance_px(cell) <= CENTER_SHARE * min(white.shape)
        )
    return max(
        cells,
        key=lambda cell: (np.count_nonzero(under_mask == cell.label), -distance_px(cell)),
        default=None,
    )
