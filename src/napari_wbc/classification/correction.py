"""A correction to the classifier's logits, by kernel logistic regression on reviewed cells."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from napari_wbc.classification.features import Features
from napari_wbc.segmentation.network.head import TYPES, probabilities_of

_Matrix = NDArray[np.float64]

# Prior variances of the correction, in logits squared. The first reaches only look-alikes. The
# others reach every cell, those that the networks find alike, and those of like shape and colour.
_NEAR, _EVERYWHERE, _BY_EMBEDDING, _BY_MEASURES = 4.0, 4.0, 2.0, 8.0
# Cells of one type cannot say where that type ends, so far-reaching corrections come in only
# with cells of other types than the commonest, and in full with this many.
_VARIED = 15
# The classifier is overconfident in a strange laboratory, so its logits get this weight.
_TRUST = 0.5
# The probability, before any correction, of a row that the classifier does not know.
_UNKNOWN_ROW = 0.01
_LEAST_PROBABILITY = 1e-4
_MAX_STEPS = 60


class Correction:
    """`rows` are the classifier's types, and after them any other that it was shown."""

    def __init__(self, cells: Sequence[Features], types: Sequence[str]) -> None:
        self.rows: tuple[str, ...] = tuple(dict.fromkeys([*TYPES, *types]))
        self._units, self._measures = _features(cells)
        self._answers = np.array([self.rows.index(name) for name in types])
        self.counts = Counter(types)
        self._reach = min(1.0, (len(types) - max(self.counts.values())) / _VARIED)
        self._trust = 1 - (1 - _TRUST) * self._reach
        logits = self._logits(cells)
        self._guesses = logits.argmax(axis=1)
        self._weights = _fit(self._kernel(cells), self._trust * logits, self._answers)

    def probabilities(self, cell: Features) -> _Matrix:
        """Of each row. Far from a small profile's cells, they are the classifier's."""
        logits = self._trust * self._logits([cell]) + self._kernel([cell]) @ self._weights
        return np.asarray(softmax(logits[0]))

    def similarity(self, cell: Features, row: str, taken_for: str | None = None) -> float:
        """To the nearest reviewed cell of a row: 1 for its twin, and 0 with none.

        With `taken_for`, only among those that the classifier took for that type.
        """
        among = self._answers == self.rows.index(row)
        if taken_for is not None:
            among &= self._guesses == self.rows.index(taken_for)
        return float(_near(*self._distances([cell]))[0, among].max(initial=0))

    def _logits(self, cells: Sequence[Features]) -> _Matrix:
        known = np.array([probabilities_of(cell.prediction)[: len(TYPES)] for cell in cells], float)
        logits = log_softmax(np.log(known + _LEAST_PROBABILITY), axis=1)
        unknown = np.full((len(cells), len(self.rows) - len(TYPES)), np.log(_UNKNOWN_ROW))
        return np.hstack([logits, unknown])

    def _kernel(self, cells: Sequence[Features]) -> _Matrix:
        by_embedding, by_measures = self._distances(cells)
        far = _BY_EMBEDDING * np.exp(-by_embedding) + _BY_MEASURES * np.exp(-by_measures / 2)
        return _NEAR * _near(by_embedding, by_measures) + self._reach * (_EVERYWHERE + far)

    def _distances(self, cells: Sequence[Features]) -> tuple[_Matrix, _Matrix]:
        """Squared, to each reviewed cell. Both are about 2 between unrelated cells."""
        units, measures = _features(cells)
        by_measures = cdist(measures, self._measures, "sqeuclidean") / measures.shape[1]
        return cdist(units, self._units, "sqeuclidean"), by_measures


def _features(cells: Sequence[Features]) -> tuple[_Matrix, _Matrix]:
    """Both embeddings as one unit vector, and the measures."""
    parts = [cell.embedding for cell in cells], [cell.live_embedding for cell in cells]
    units = np.hstack([part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts])
    return units / np.sqrt(len(parts)), np.array([cell.measures for cell in cells], float)


def _near(by_embedding: _Matrix, by_measures: _Matrix) -> _Matrix:
    return np.exp(-2 * by_embedding - by_measures)


def _fit(kernel: _Matrix, logits: _Matrix, answers: NDArray[np.intp]) -> _Matrix:
    """The likeliest correction under the kernel's prior, as a weight for each cell and row."""
    root = np.linalg.cholesky(kernel + 1e-4 * np.eye(len(kernel)))
    wanted = np.eye(logits.shape[1])[answers]

    def loss(flat: _Matrix) -> tuple[float, _Matrix]:
        whitened = flat.reshape(logits.shape)
        log_probabilities = log_softmax(logits + root @ whitened, axis=1)
        slope = root.T @ (np.exp(log_probabilities) - wanted) + whitened
        return flat @ flat / 2 - (wanted * log_probabilities).sum(), slope.ravel()

    options = {"maxiter": _MAX_STEPS, "ftol": 1e-6}
    best = minimize(loss, np.zeros(logits.size), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(solve_triangular(root.T, best.x.reshape(logits.shape)))
