"""The figures of many scored images."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from napari_wbc.evaluation.dataset import NO_CELL, PLATELET, TYPES, LabeledImage
from napari_wbc.evaluation.matching import Box, Detection
from napari_wbc.evaluation.metrics import ErrorName, Mean, Share
from napari_wbc.evaluation.scoring import CellScore, ImageScore, Part, Segmenter, score_image
from napari_wbc.types import CellType

NUCLEATED_TYPES = tuple(name for name in TYPES if name not in (PLATELET, NO_CELL))

WELL_OUTLINED_DICE = 0.9
"""Zhang judged by eye whether an outline "closely matches"; this is our line for it."""


@dataclass(frozen=True)
class Evaluation:
    """Each image's score, and the figures that follow from them. Add two to pool them."""

    scores: tuple[ImageScore, ...] = ()

    def __add__(self, other: "Evaluation") -> "Evaluation":
        return Evaluation(self.scores + other.scores)

    def of_types(self, *cell_types: str) -> "Evaluation":
        """Only the images whose true type is one of these."""
        return Evaluation(tuple(s for s in self.scores if s.image.cell_type in cell_types))

    def dice(self, part: Part = "cell") -> Mean:
        """Per image, then averaged; an image with no cell found scores 0."""
        return Mean.of(score.dice[part] for score in self.scores if part in score.dice)

    def well_outlined(self, part: Part = "cell") -> Share:
        """Of the cells in the masks."""
        return Share.of(
            cell.dice[part] >= WELL_OUTLINED_DICE for cell in self._outlines if part in cell.dice
        )

    def error(self, name: ErrorName) -> Mean:
        """One of Zhang's errors of the whole cell, over the cells that were found."""
        return Mean.of(getattr(cell.errors, name) for cell in self._outlines if cell.errors)

    @property
    def all_cells_dice(self) -> Mean:
        return Mean.of(s.all_cells_dice for s in self.scores if s.all_cells_dice is not None)

    @property
    def white_cells(self) -> Detection:
        return Detection.pooled(score.white_cells for score in self.scores)

    @property
    def red_cells(self) -> Detection:
        return Detection.pooled(score.red_cells for score in self.scores)

    @property
    def white_points(self) -> Share:
        return Share.pooled(score.white_points for score in self.scores)

    @property
    def red_points(self) -> Share:
        return Share.pooled(score.red_points for score in self.scores)

    @property
    def misses(self) -> list[tuple[LabeledImage, Box]]:
        """The true white cells that were not found."""
        return [
            (s.image, box) for s in self.scores if s.white_cells for box in s.white_cells.missed
        ]

    @property
    def false_finds(self) -> list[tuple[LabeledImage, Box]]:
        """The white cells found where the labels have none: look, the labels may be wrong."""
        return [(s.image, box) for s in self.scores if s.white_cells for box in s.white_cells.false]

    @property
    def empty_fields(self) -> Share:
        """The `none` fields that give no cell."""
        return Share.of(score.right for score in self.of_types(NO_CELL).scores)

    @property
    def platelets(self) -> Share:
        """The `platelet` images that give no cell at the centre."""
        return self.of_types(PLATELET).accuracy

    @property
    def gives_types(self) -> bool:
        """False for a method that only segments."""
        return any(cell.cell_type != CellType.UNKNOWN for s in self.scores for cell in s.cells)

    @property
    def accuracy(self) -> Share:
        """The images with a type, platelets among them, that got the right one."""
        return Share.of(score.right for score in self.of_types(*NUCLEATED_TYPES, PLATELET).scores)

    @property
    def unsure(self) -> Share:
        """Of the images of a nucleated type. A cell that was not found is not unsure."""
        return Share.of(score.unsure for score in self.of_types(*NUCLEATED_TYPES).scores)

    @property
    def unsure_of_wrong(self) -> Share:
        scores = self.of_types(*NUCLEATED_TYPES, PLATELET).scores
        return Share.of(score.unsure for score in scores if not score.right)

    @property
    def unsure_of_found(self) -> Share:
        """Of every cell found, also neighbours and cells cut off by the edge."""
        return Share.of(cell.unsure for score in self.scores for cell in score.cells)

    @property
    def confusion(self) -> Counter[tuple[str, str]]:
        """The number of images for each (true type, type called)."""
        return Counter((s.image.cell_type, s.called) for s in self.of_types(*TYPES).scores)

    @property
    def _outlines(self) -> list[CellScore]:
        return [cell for score in self.scores for cell in score.outlines]


def evaluate(images: Iterable[LabeledImage], segmenter: Segmenter) -> Evaluation:
    """Segment each image with `segmenter`, which may first disturb or resize it, and score it."""
    return Evaluation(tuple(score_image(image, segmenter) for image in images))
