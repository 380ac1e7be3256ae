"""A network's last layer, and the rule that turns its probabilities into a prediction."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from napari_wbc.segmentation.network.runtime import WEIGHTS
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import NORMAL_TYPES, CellType, Model, Prediction, UnsureReason

TYPES = (
    *NORMAL_TYPES,
    CellType.IMMATURE_GRANULOCYTE,
    CellType.BLAST,
    CellType.NRBC,
    CellType.SMUDGE,
)
CLASSES = (*TYPES, "platelet", "other")
"""What both networks tell apart, in the order of their outputs."""
BLAST, SMUDGE = TYPES.index(CellType.BLAST), TYPES.index(CellType.SMUDGE)

# The networks are trained to find every class equally likely. These are the odds that they assume,
# in the order of CLASSES. Blasts, known from two laboratories, and smudge cells, known only from
# synthetic ones, get far more than their share of blood: a network is shy of a stranger's.
_LOG_PRIOR = np.log([0.35, 0.22, 0.1, 0.05, 0.03, 0.05, 0.22, 0.04, 0.5, 0.03, 0.04], dtype="f4")
# Losing a cell in silence is worse than showing a speck, so only a clear case is turned away.
_MIN_NUCLEATED = 0.35


@dataclass(frozen=True)
class Limits:
    """The probabilities within which a model's prediction is sure."""

    min_confidence: float
    max_blast: float
    max_smudge: float
    """Of any cell that is not called a smudge cell."""


@dataclass(frozen=True, eq=False)
class Head:
    """A calibrated linear layer, and prototypes of the cells that it was trained on."""

    weights: Gray
    biases: Gray
    prototypes: Gray
    """Unit vectors in the embedding."""
    max_distance: float
    """A cell further than this from every prototype is unlike anything known."""

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            weights, biases, prototypes = (stored[n] for n in ("weights", "biases", "prototypes"))
            return cls(weights, biases, prototypes, float(stored["max_distance"]))

    def save(self, path: Path) -> None:
        np.savez(path, **asdict(self))

    def probabilities(self, embeddings: Gray) -> Gray:
        """Of each of `CLASSES`."""
        logits = embeddings @ self.weights.T + self.biases + _LOG_PRIOR
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def distances(self, embeddings: Gray) -> Gray:
        """The cosine distance to the nearest prototype."""
        # Not `@`, which at this size would wake BLAS's threads.
        nearest = np.einsum("...i,pi->...p", embeddings, self.prototypes).max(axis=-1)
        return np.asarray(1 - nearest / np.linalg.norm(embeddings, axis=-1))

    def is_familiar(self, embedding: Gray) -> bool:
        return bool(self.distances(embedding) <= self.max_distance)


@cache
def shipped_head(model: Model) -> Head:
    return Head.load(WEIGHTS / f"{model}.npz")


def predict(model: Model, probabilities: Gray, limits: Limits, *, familiar: bool) -> Prediction:
    """The likeliest type by the probabilities of `CLASSES`, and every reason to doubt it."""
    best = int(probabilities[: len(TYPES)].argmax())
    nucleated = float(probabilities[: len(TYPES)].sum())
    applies = {
        UnsureReason.POSSIBLE_BLAST: probabilities[BLAST] > limits.max_blast,
        UnsureReason.POSSIBLE_SMUDGE: best != SMUDGE and probabilities[SMUDGE] > limits.max_smudge,
        UnsureReason.POSSIBLY_NO_CELL: nucleated < limits.min_confidence,
        UnsureReason.LOW_CONFIDENCE: probabilities[best] < limits.min_confidence,
        UnsureReason.UNFAMILIAR: not familiar,
    }
    return Prediction(
        model,
        TYPES[best],
        float(probabilities[best]),
        nucleated >= _MIN_NUCLEATED,
        tuple(reason for reason, applied in applies.items() if applied),
        dict(zip(map(str, CLASSES), probabilities.tolist(), strict=True)),
    )


def probabilities_of(prediction: Prediction) -> Gray:
    """A network's prediction as an array in the order of `CLASSES`."""
    return np.array([prediction.probabilities[name] for name in CLASSES], np.float32)
