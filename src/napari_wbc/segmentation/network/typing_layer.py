"""The last layer of the cell network, in numpy so that it can be refitted without PyTorch."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import NORMAL_TYPES, CellType

TYPES = (*NORMAL_TYPES, CellType.IMMATURE_GRANULOCYTE, CellType.BLAST, CellType.NRBC)
"""The first classes of the layer. Those after them are not nucleated cells."""

# A person must look below this confidence, and at anything with this chance of being a blast.
SURE, BLAST_ALARM = 0.79, 0.02
# Losing a cell in silence is worse than showing a speck, so only a clear case is turned away.
_MIN_NUCLEATED = 0.35


@dataclass(frozen=True)
class Call:
    cell_type: CellType
    confidence: float
    unsure: bool
    nucleated: bool
    """False for a platelet, a red cell, stain or dirt."""


@dataclass(frozen=True, eq=False)
class TypingLayer:
    """A calibrated linear layer, and landmarks of everything that it was trained on."""

    weights: Gray
    biases: Gray
    landmarks: Gray
    """Unit vectors in the embedding."""
    max_distance: float
    """A cell further than this from every landmark is unlike anything known."""

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            weights, biases, landmarks = (stored[n] for n in ("weights", "biases", "landmarks"))
            return cls(weights, biases, landmarks, float(stored["max_distance"]))

    def save(self, path: Path) -> None:
        np.savez(path, **asdict(self))

    def probabilities(self, embeddings: Gray) -> Gray:
        logits = embeddings @ self.weights.T + self.biases
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def distances(self, embeddings: Gray) -> Gray:
        """The cosine distance to the nearest landmark."""
        nearest = (embeddings @ self.landmarks.T).max(axis=-1)
        return np.asarray(1 - nearest / np.linalg.norm(embeddings, axis=-1))

    def call(self, embedding: Gray) -> Call:
        chances = self.probabilities(embedding)[: len(TYPES)]
        best = int(chances.argmax())
        unsure = (
            chances[best] < SURE
            or chances[TYPES.index(CellType.BLAST)] > BLAST_ALARM
            or self.distances(embedding) > self.max_distance
        )
        nucleated = bool(chances.sum() >= _MIN_NUCLEATED)
        return Call(TYPES[best], float(chances[best]), bool(unsure), nucleated)
