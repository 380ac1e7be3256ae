"""Blasts as a finding of the slide.

One cell that looks like a blast is often a poor view of a lymphocyte or a monocyte. Many are not,
and where there are blasts, some of them pass for just those cells.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from napari_wbc.types import Cell, CellType, Model, UnsureReason

# A cell is evidence where the classifier gives it at least this probability of being a blast.
_LIKELY = 0.8
# The share of such cells that a strange laboratory's normal blood may have.
_NORMAL_SHARE = 0.02
# How seldom such blood may give as many of them by chance, for blasts to be suspected.
_SIGNIFICANCE = 0.005
# In red-cell areas. Half of all lymphocytes have a smaller nucleus, and hardly any blast.
_LARGE_NUCLEUS_AREA = 1.4


@dataclass(frozen=True)
class BlastEvidence:
    """How many of the cells that the classifier has typed look like blasts."""

    blast_like: int = 0
    classified: int = 0

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> Self:
        votes = [vote for cell in cells if (vote := _looks_like_a_blast(cell)) is not None]
        return cls(sum(votes), len(votes))

    @property
    def suggests_blasts(self) -> bool:
        """Whether normal blood would hardly give so many, by a one-sided binomial test."""
        if self.blast_like <= _NORMAL_SHARE * self.classified:
            return False
        from scipy.special import bdtrc

        return bool(bdtrc(self.blast_like - 1, self.classified, _NORMAL_SHARE) < _SIGNIFICANCE)


def among_blasts(cell: Cell, rbc_diameter_px: float, *, suspected: bool) -> Cell:
    """The cell, unsure while blasts are `suspected` if it is large and mononuclear."""
    is_large = cell.nucleus_area_px > _LARGE_NUCLEUS_AREA * math.pi / 4 * rbc_diameter_px**2
    could_be_one = cell.cell_type in (CellType.MONOCYTE, CellType.IMMATURE_GRANULOCYTE) or (
        is_large and cell.cell_type in (CellType.LYMPHOCYTE, CellType.REACTIVE_LYMPHOCYTE)
    )
    return cell.with_reason(UnsureReason.BLASTS_ON_SLIDE, suspected and could_be_one)


def _looks_like_a_blast(cell: Cell) -> bool | None:
    """To the classifier, whatever a profile says. None where it has not seen the whole cell."""
    prediction = cell.prediction(Model.CLASSIFIER)
    if prediction is None or not prediction.nucleated or cell.cut_off:
        return None
    return prediction.probabilities[CellType.BLAST] >= _LIKELY
