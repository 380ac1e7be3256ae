"""Cut the training examples out of the labelled images, with the product's own first steps.

Where a set has no masks, they are model-labelled: the k-means outline, kept only where it stays
the same when the scale is changed.
"""

import csv
import logging
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.evaluation import NORMAL_TYPES, LabeledImage, dice, read_labeled
from napari_wbc.evaluation.truth import Truth, load_truth
from napari_wbc.segmentation.cells.assembly import assemble
from napari_wbc.segmentation.cells.nuclei import Candidate, find_nuclei
from napari_wbc.segmentation.cells.outlines import draw_white_cells
from napari_wbc.segmentation.cells.white_cells import outline_cell
from napari_wbc.segmentation.network.crops import Crop
from napari_wbc.segmentation.shapes import as_mask
from napari_wbc.segmentation.survey.field import Field, survey
from napari_wbc.segmentation.survey.scale import RBC_DIAMETER_UM
from napari_wbc.segmentation.survey.usability import UnusableFieldError
from napari_wbc.segmentation.template import BUILT_IN
from napari_wbc.segmentation.transfer import Part, classify_pixels
from napari_wbc.simulator import STAINS, Slide
from napari_wbc.simulator.slide import Truth as SimulatedTruth
from napari_wbc.types import RGB, CellType

SIDE_PX, RBC_PX = 216, 50
"""Larger and finer than the network's crop, to leave room for turning and scaling."""

UNTYPED, RED_CELL, DEBRIS = "", "red_cell", "debris"
RENDERED = "rendered"
_STABLE_DICE = 0.95
# A vision-language model typed these training images by looking at them: `raabin`'s, which come
# without types, and those of `bccd` and `krd` whose own type is plainly wrong.
with Path(__file__).with_name("model_labelled_types.csv").open(encoding="utf-8") as _table:
    _MODEL_LABELED = {row["image"]: row["cell_type"] for row in csv.DictReader(_table)}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    rgb: RGB
    masks: NDArray[np.uint8]
    """Nucleus and whole cell, from 0 to 255, in the last axis."""
    trusted: tuple[bool, bool]
    """Whether each of the masks is good enough to learn from."""
    kind: str
    """A cell type, `platelet`, or one of the constants above."""
    source: str


@dataclass(frozen=True)
class Examples:
    """Many examples, as one array for each field."""

    rgb: NDArray[np.uint8]
    masks: NDArray[np.uint8]
    trusted: NDArray[np.bool_]
    kind: NDArray[np.str_]
    source: NDArray[np.str_]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{f.name}.npy", "r")) for f in fields(cls)))


def cut_examples(data: Path, split: str, folder: Path, seed: int) -> None:
    """Write the examples of every set that has this split, unless they are there already."""
    if folder.exists():
        return
    rng, examples = np.random.default_rng(seed), []
    for source in sorted(path.parent for path in data.glob("*/images.csv")):
        if f",{split}," in (source / "images.csv").read_text(encoding="utf-8"):
            examples += _of_set(read_labeled(source, split), source.name, rng)
            logger.info("%s: %d examples with %s", split, len(examples), source.name)
    if split == "train":
        examples += _rendered(rng)
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    for field in fields(Example):
        np.save(partial / f"{field.name}.npy", [getattr(one, field.name) for one in examples])
    partial.rename(folder)


def _of_set(images: list[LabeledImage], source: str, rng: np.random.Generator) -> Iterator[Example]:
    surveyed = []
    for image in images:
        image = replace(image, cell_type=_MODEL_LABELED.get(image.path.name, image.cell_type))
        truth = load_truth(image)
        try:
            surveyed.append((image, truth, survey(truth.rgb)))
        except UnusableFieldError:
            continue
    evidence = [field.census.rbc_evidence for *_, field in surveyed]
    sizes = [field.scale.rbc_diameter_px for *_, field in surveyed]
    usual_px = float(np.median(np.compress(evidence >= np.quantile(evidence, 0.8), sizes)))
    while surveyed:
        image, truth, field = surveyed.pop()
        # A tight crop shows no scale of its own, but its set does.
        if field.census.rbc_evidence < 1.5 and truth.white is None and truth.wbc_boxes is None:
            field = field.rescaled(usual_px)
        # About 250 red cells a set.
        red_cells = rng.poisson(250 / len(images))
        yield from _of_image(image, truth, field, source, red_cells, rng)


def _of_image(
    image: LabeledImage,
    truth: Truth,
    field: Field,
    source: str,
    red_cells: int,
    rng: np.random.Generator,
) -> Iterator[Example]:
    parts = classify_pixels(field.flat, field.census.rbc_density, BUILT_IN)
    candidates = find_nuclei(field, as_mask(parts == Part.NUCLEUS))
    rbc_px = field.scale.rbc_diameter_px
    places = _labeled_places(image, truth)
    for place in places:
        apart = [np.linalg.norm(candidate.center - place) / rbc_px for candidate in candidates]
        if min(apart, default=np.inf) > 1:
            continue
        limit = max(min(apart), 0.75 if image.cell_type in (*NORMAL_TYPES, UNTYPED) else 0.5)
        own = [c for c, far in zip(candidates, apart, strict=True) if far <= limit]
        others = [
            c for c, far in zip(candidates, apart, strict=True) if far > limit and c.area > 0.4
        ]
        example = _white_cell(field, truth, own, others)
        yield replace(example, kind=image.cell_type if len(places) == 1 else UNTYPED, source=source)

    # Small patches far from any labelled cell are platelets and stain. Large ones may be cells that
    # the labels missed, unless the field is known to hold none.
    for candidate in candidates:
        far = all(np.linalg.norm(candidate.center - place) > 1.6 * rbc_px for place in places)
        whole = (np.minimum(candidate.center, field.shape - candidate.center) > rbc_px / 2).all()
        small = candidate.area < 0.3 and whole
        if far and candidate.area > 0.15 and (small or image.cell_type == "none"):
            yield replace(_white_cell(field, None, [candidate], []), kind=DEBRIS, source=source)

    if red_cells and field.census.rbc_evidence >= 1.5:
        result, _ = assemble(field, parts, [])
        for label in rng.permutation(result.rbc_count)[: red_cells + 1] + 1:
            mask = result.rbc == label
            center = np.argwhere(mask).mean(axis=0)
            near = [np.linalg.norm(c.points - center, axis=1).min() for c in candidates]
            if min(near, default=np.inf) > 1.1 * rbc_px:
                yield _cut(
                    field, center, np.zeros_like(mask), mask, (False, True), RED_CELL, source
                )


def _labeled_places(image: LabeledImage, truth: Truth) -> list[NDArray[np.floating]]:
    """The (row, col) of each labelled cell. An image with only a type is a crop round its cell."""
    if truth.white is not None:
        centroids = cv2.connectedComponentsWithStats(as_mask(truth.white))[2:]
        return [xy[::-1] for table, xy in zip(*centroids, strict=True) if table[4] > 200][1:]
    if truth.wbc_boxes is not None:
        return [np.array([b.y0 + b.y1, b.x0 + b.x1]) / 2 for b in truth.wbc_boxes]
    return [] if image.cell_type in ("none", "") else [np.array(truth.rgb.shape[:2]) / 2]


def _white_cell(
    field: Field, truth: Truth | None, own: list[Candidate], others: list[Candidate]
) -> Example:
    points = np.concatenate([candidate.points for candidate in own])
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    tries = []
    for factor in (0.85, 1.0, 1.2):
        outline = outline_cell(field.rescaled(factor * field.scale.rbc_diameter_px), own, others)
        nucleus, cytoplasm, _ = draw_white_cells(field.shape, [outline])
        tries.append((nucleus > 0, (nucleus | cytoplasm) > 0))
    nucleus, cell = (a & b | a & c | b & c for a, b, c in zip(*tries, strict=True))
    stable = [min(dice(a, b), dice(b, c)) >= _STABLE_DICE for a, b, c in zip(*tries, strict=True)]
    if not _is_one_cell(cell, field.scale.rbc_diameter_px):
        stable = [False, False]
    if truth is not None and truth.white is not None:
        ids = cv2.connectedComponents(as_mask(truth.white))[1]
        under = np.bincount(ids[cell & truth.white], minlength=1).argmax()
        cell, stable[1] = (ids == under) & truth.white, bool(under)
        if truth.nucleus is not None:
            nucleus, stable[0] = truth.nucleus, bool(under)
    return _cut(field, center, nucleus & cell, cell, (stable[0], stable[1]), UNTYPED, "")


def _is_one_cell(cell: NDArray[np.bool_], rbc_px: float) -> bool:
    """Whether a mask is as compact as one cell. In crowded marrow, k-means merges several."""
    points = cv2.findNonZero(as_mask(cell))
    if points is None:
        return False
    radius_px = cv2.minEnclosingCircle(points)[1]
    solid = len(points) >= 0.93 * cv2.contourArea(cv2.convexHull(points))
    return solid and radius_px < 1.45 * rbc_px and len(points) > 0.6 * np.pi * radius_px**2


def _rendered(rng: np.random.Generator) -> Iterator[Example]:
    """A few simulated cells and pieces of debris, so that the demo types its own."""
    shares = dict.fromkeys((*NORMAL_TYPES, CellType.BLAST), 1.0)
    for stain in STAINS:
        seed = int(rng.integers(1000, 2**31))
        for blood, count in (("normal", 360), ("leukemia", 120)):
            slide = Slide(seed, stain, blood, shares=shares)
            for cell in slide.white_cells_near((0, 0), 1500)[: count // len(STAINS)]:
                field, truth = _rendered_field(slide, cell.position_um)
                label = truth.cells.index(cell) + 1
                nucleus = truth.nucleus == label
                points = np.argwhere(nucleus)
                center = (points.min(axis=0) + points.max(axis=0)) / 2
                whole, kind = nucleus | (truth.cytoplasm == label), cell.cell_type.value
                yield _cut(field, center, nucleus, whole, (True, True), kind, RENDERED)
        slide = Slide(seed, stain, "leukopenia")
        for piece in slide.truth((0, 0), (600, 600), 1.0).debris[: 120 // len(STAINS)]:
            field, truth = _rendered_field(slide, piece.position_um)
            nothing, center = np.zeros(field.shape, bool), np.divide(field.shape, 2)
            if not truth.cells:
                yield _cut(field, center, nothing, nothing, (False, False), DEBRIS, RENDERED)


def _rendered_field(slide: Slide, position_um: tuple[float, float]) -> tuple[Field, SimulatedTruth]:
    view = position_um, (384, 384), 0.12
    field = survey(slide.render(*view), 0.12).rescaled(RBC_DIAMETER_UM / 0.12)
    return field, slide.truth(*view)


def _cut(
    field: Field,
    center: NDArray[np.floating],
    nucleus: NDArray[np.bool_],
    cell: NDArray[np.bool_],
    trusted: tuple[bool, bool],
    kind: str,
    source: str,
) -> Example:
    crop = Crop.around(field, center, SIDE_PX, RBC_PX)
    masks = np.zeros((SIDE_PX, SIDE_PX, 2), np.uint8)
    both = cv2.merge([as_mask(nucleus), as_mask(cell)]) * np.uint8(255)
    masks[crop.inside] = crop.window.sample(both, average=True)
    return Example(crop.rgb, masks, trusted, kind, source)
