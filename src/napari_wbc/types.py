"""The values that every part of the package passes round."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

RGB: TypeAlias = NDArray[np.uint8]
"""An image of shape (rows, cols, 3)."""

Labels: TypeAlias = NDArray[np.uint16] | NDArray[np.uint32]
"""One id for each object, 0 elsewhere; uint32 only past 65,535 ids."""


class Method(StrEnum):
    """The ways to segment a field."""

    REFINED = "refined"
    KMEANS = "kmeans"
    ZHANG2014 = "zhang2014"
    LIN2018 = "lin2018"


DEFAULT_METHOD = Method.REFINED


class CellType(StrEnum):
    """The nucleated cells of a blood smear."""

    NEUTROPHIL = "neutrophil"
    LYMPHOCYTE = "lymphocyte"
    MONOCYTE = "monocyte"
    EOSINOPHIL = "eosinophil"
    BASOPHIL = "basophil"
    IMMATURE_GRANULOCYTE = "immature_granulocyte"
    BLAST = "blast"
    NRBC = "nrbc"
    REACTIVE_LYMPHOCYTE = "reactive_lymphocyte"
    SMUDGE = "smudge"
    UNKNOWN = "unknown"


NORMAL_TYPES = (
    CellType.NEUTROPHIL,
    CellType.LYMPHOCYTE,
    CellType.MONOCYTE,
    CellType.EOSINOPHIL,
    CellType.BASOPHIL,
)
"""The white cells of healthy blood. The shipped networks' first outputs are in this order."""


class Model(StrEnum):
    """What can predict a cell's type, in the order in which they are asked."""

    LIVE = "live"
    """The small network that outlines and types every cell of every frame."""
    CLASSIFIER = "classifier"
    """The large network that types each physical cell once."""
    PROFILE = "profile"
    """A laboratory's corrections to the classifier."""


class UnsureReason(StrEnum):
    """Why a person must look at a cell, from the most important reason to the least."""

    POSSIBLE_BLAST = "possible_blast"
    BLASTS_ON_SLIDE = "blasts_on_slide"
    POSSIBLE_SMUDGE = "possible_smudge"
    POSSIBLY_NO_CELL = "possibly_no_cell"
    PROFILE_DISAGREES = "profile_disagrees"
    LOW_CONFIDENCE = "low_confidence"
    UNFAMILIAR = "unfamiliar"
    CUT_OFF = "cut_off"
    BLURRED = "blurred"
    INCONSISTENT = "inconsistent"
    ADDED = "added"
    UNRECORDED = "unrecorded"

    @property
    def description(self) -> str:
        """A clause that follows "unsure because"."""
        return _REASON_DESCRIPTIONS[self]


_REASON_DESCRIPTIONS = {
    UnsureReason.POSSIBLE_BLAST: "it may be a blast",
    UnsureReason.BLASTS_ON_SLIDE: "it is a large mononuclear cell among likely blasts",
    UnsureReason.POSSIBLE_SMUDGE: "it may be a smudge cell",
    UnsureReason.POSSIBLY_NO_CELL: "it may be no nucleated cell",
    UnsureReason.PROFILE_DISAGREES: "the profile and the classifier disagree",
    UnsureReason.LOW_CONFIDENCE: "no type is clearly the likeliest",
    UnsureReason.UNFAMILIAR: "it is unlike the cells that the model learnt from",
    UnsureReason.CUT_OFF: "the edge of the field cuts it",
    UnsureReason.BLURRED: "it is blurred",
    UnsureReason.INCONSISTENT: "some frames did not show it as a cell",
    UnsureReason.ADDED: "it was added by hand",
    UnsureReason.UNRECORDED: "an earlier version doubted it, and kept no reason",
}


@dataclass(frozen=True)
class Prediction:
    """What one model makes of one view of a cell."""

    model: Model
    cell_type: CellType
    confidence: float
    nucleated: bool
    """False for a platelet, a red cell, stain or dirt."""
    unsure_reasons: tuple[UnsureReason, ...]
    probabilities: Mapping[str, float] = field(compare=False, repr=False)
    """Of each type that the model knows. A network adds `platelet` and `other`."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of the slide, with what is known about how it was taken."""

    rgb: RGB
    pixel_size_um: float | None = None
    stage_position_um: tuple[float, float] | None = None
    """(x, y), where a motorised stage reports it."""
    time_s: float | None = None
    """From a camera, `time.perf_counter()` on arrival; from a video, seconds into it."""


@dataclass(frozen=True)
class Cell:
    """One nucleated cell and its measurements. Sizes in µm are None where the scale is unknown."""

    label: int
    """Its id in both the nucleus and the cytoplasm image."""
    centroid: tuple[float, float]
    """(row, col) in pixels."""
    bbox: tuple[int, int, int, int]
    """(first row, first col, last row + 1, last col + 1)."""
    area_px: int
    nucleus_area_px: int
    lobes: int
    cut_off: bool
    """True where the cell reaches the edge of the frame."""
    pixel_size_um: float | None = None
    cell_type: CellType = CellType.UNKNOWN
    confidence: float = 0.0
    unsure: bool = True
    """True where a person must look."""
    unsure_reasons: tuple[UnsureReason, ...] = ()
    """Why, with the most important first. A method that does not type gives none."""
    predictions: tuple[Prediction, ...] = field(default=(), compare=False, repr=False)
    """One for each model that has seen it. The last gives its type and confidence."""
    embedding: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """What the live network made of `crop`, from which its prediction is computed."""
    crop: RGB | None = field(default=None, compare=False, repr=False)
    """What the networks saw."""
    blur: float | None = field(default=None, compare=False, repr=False)
    """The σ of its blur, in red-cell diameters."""

    @property
    def cytoplasm_area_px(self) -> int:
        return self.area_px - self.nucleus_area_px

    @property
    def nucleus_to_cell_ratio(self) -> float:
        return self.nucleus_area_px / self.area_px

    @property
    def area_um2(self) -> float | None:
        return self._in_um2(self.area_px)

    @property
    def nucleus_area_um2(self) -> float | None:
        return self._in_um2(self.nucleus_area_px)

    @property
    def cytoplasm_area_um2(self) -> float | None:
        return self._in_um2(self.cytoplasm_area_px)

    def prediction(self, model: Model) -> Prediction | None:
        return next((each for each in self.predictions if each.model is model), None)

    def with_prediction(self, prediction: Prediction) -> Self:
        """This cell as a model types it. Predictions of models that are asked later are dropped.

        It stays unsure for any reason that did not come from its last prediction.
        """
        outdated = self.predictions[-1].unsure_reasons if self.predictions else ()
        reasons = {*self.unsure_reasons} - {*outdated} | {*prediction.unsure_reasons}
        earlier = _MODELS[: _MODELS.index(prediction.model)]
        return replace(
            self,
            cell_type=prediction.cell_type,
            confidence=prediction.confidence,
            unsure=bool(reasons),
            unsure_reasons=_in_order(reasons),
            predictions=(*(each for each in self.predictions if each.model in earlier), prediction),
        )

    def with_reason(self, reason: UnsureReason, applies: bool = True) -> Self:
        """This cell, with or without one reason to be unsure. The same object if it is as asked."""
        if applies == (reason in self.unsure_reasons):
            return self
        reasons = {*self.unsure_reasons} ^ {reason}
        unsure = bool(reasons) or self.cell_type is CellType.UNKNOWN
        return replace(self, unsure=unsure, unsure_reasons=_in_order(reasons))

    def _in_um2(self, area_px: int) -> float | None:
        return None if self.pixel_size_um is None else area_px * self.pixel_size_um**2


_MODELS, _REASONS = tuple(Model), tuple(UnsureReason)


def _in_order(reasons: set[UnsureReason]) -> tuple[UnsureReason, ...]:
    return tuple(sorted(reasons, key=_REASONS.index))


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Three label images of the frame's shape, which never overlap, and the cells in them."""

    nucleus: Labels
    cytoplasm: Labels
    rbc: Labels
    cells: tuple[Cell, ...] = ()
    rbc_count: int = 0
    """The red cells' ids run from 1 to this."""
    rbc_diameter_px: float | None = None
    """The scale that every size was derived from."""
    pixel_size_um: float | None = None
    """The given pixel size, unless the red cells contradict it."""
    reason: str | None = None
    """One sentence on why the layers are empty: a blank field, no smear, cells too small."""
    warning: str | None = None
    """One sentence on a pixel size that the red cells contradict."""
    rejected: tuple[Cell, ...] = ()
    """Objects of a white cell's size that the networks turned away; they are in no layer."""
    hidden: NDArray[np.uint8] | None = None
    """A small image that spans the frame, above 0 on a dark rim or plain margin; None if none."""


@dataclass(frozen=True, eq=False)
class Step:
    """An intermediate image of a method. It spans the whole frame, perhaps in fewer pixels."""

    name: str
    image: NDArray[np.generic]
    """RGB uint8, a grey image, or integer labels."""
    is_labels: bool = False
