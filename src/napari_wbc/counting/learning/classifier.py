"""The network's verdict, corrected by reviewed cells: kernel logistic regression on its logits."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from napari_wbc.counting.learning.looks import Look
from napari_wbc.segmentation.network.reading import typing_layer
from napari_wbc.segmentation.network.typing_layer import TYPES

_Matrix = NDArray[np.float64]

# Prior variances of the correction, in logits squared. The first reaches only look-alikes. The
# others reach every cell, those that the network finds alike, and those of like shape and colour.
_NEAR, _EVERYWHERE, _BY_EMBEDDING, _BY_MEASURES = 4.0, 4.0, 2.0, 8.0
# Cells of one type cannot say where that type ends, so far-reaching corrections come in only
# with cells of other types than the commonest, and in full with this many.
_VARIED = 15
# The network is overconfident in a strange laboratory: its logits then count for this much.
_TRUST = 0.5
# The chance, before any correction, of a row that the network does not know.
_UNKNOWN_ROW = 0.01
_MAX_STEPS = 60


class Classifier:
    """`rows` are the network's types, and after them any other that it was shown."""

    def __init__(self, looks: Sequence[Look], types: Sequence[str]) -> None:
        self.rows: tuple[str, ...] = tuple(dict.fromkeys([*TYPES, *types]))
        self._units, self._measures = _features(looks)
        self._answers = np.array([self.rows.index(name) for name in types])
        self.counts = Counter(types)
        self._reach = min(1.0, (len(types) - max(self.counts.values())) / _VARIED)
        self._trust = 1 - (1 - _TRUST) * self._reach
        logits = self._logits(looks)
        self._guesses = logits.argmax(axis=1)
        self._weights = _fit(self._kernel(looks), self._trust * logits, self._answers)

    def chances(self, look: Look) -> _Matrix:
        """Of each row. Far from every reviewed cell of a small profile, they are the network's."""
        logits = self._trust * self._logits([look]) + self._kernel([look]) @ self._weights
        return np.asarray(softmax(logits[0]))

    def likeness(self, look: Look, row: str, taken_for: str | None = None) -> float:
        """To the nearest reviewed cell of a row: 1 for its twin, and 0 with none.

        With `taken_for`, only among those that the network took for that type.
        """
        among = self._answers == self.rows.index(row)
        if taken_for is not None:
            among &= self._guesses == self.rows.index(taken_for)
        return float(_near(*self._distances([look]))[0, among].max(initial=0))

    def _logits(self, looks: Sequence[Look]) -> _Matrix:
        layer, known = typing_layer(), len(TYPES)
        embeddings = np.array([look.embedding for look in looks], float)
        logits = log_softmax(embeddings @ layer.weights[:known].T + layer.biases[:known], axis=1)
        unknown = np.full((len(looks), len(self.rows) - known), np.log(_UNKNOWN_ROW))
        return np.hstack([logits, unknown])

    def _kernel(self, looks: Sequence[Look]) -> _Matrix:
        by_embedding, by_measures = self._distances(looks)
        far = _BY_EMBEDDING * np.exp(-by_embedding) + _BY_MEASURES * np.exp(-by_measures / 2)
        return _NEAR * _near(by_embedding, by_measures) + self._reach * (_EVERYWHERE + far)

    def _distances(self, looks: Sequence[Look]) -> tuple[_Matrix, _Matrix]:
        """Squared, to each reviewed cell. Both are about 2 between unrelated cells."""
        units, measures = _features(looks)
        by_measures = cdist(measures, self._measures, "sqeuclidean") / measures.shape[1]
        return cdist(units, self._units, "sqeuclidean"), by_measures


def _features(looks: Sequence[Look]) -> tuple[_Matrix, _Matrix]:
    embeddings = np.array([look.embedding for look in looks], float)
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    return units, np.array([look.measures for look in looks], float)


def _near(by_embedding: _Matrix, by_measures: _Matrix) -> _Matrix:
    return np.exp(-2 * by_embedding - by_measures)


def _fit(kernel: _Matrix, logits: _Matrix, answers: NDArray[np.intp]) -> _Matrix:
    """The likeliest correction under the kernel's prior, as a weight for each cell and row."""
    root = np.linalg.cholesky(kernel + 1e-4 * np.eye(len(kernel)))
    wanted = np.eye(logits.shape[1])[answers]

    def loss(flat: _Matrix) -> tuple[float, _Matrix]:
        whitened = flat.reshape(logits.shape)
        log_chances = log_softmax(logits + root @ whitened, axis=1)
        slope = root.T @ (np.exp(log_chances) - wanted) + whitened
        return flat @ flat / 2 - (wanted * log_chances).sum(), slope.ravel()

    options = {"maxiter": _MAX_STEPS, "ftol": 1e-6}
    best = minimize(loss, np.zeros(logits.size), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(solve_triangular(root.T, best.x.reshape(logits.shape)))
