"""The analysis queue: classify each counted cell's best view, off the live path."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from napari_wbc.classification.classifier import awaits_classifier, classify
from napari_wbc.counting.blasts import judge_blasts
from napari_wbc.counting.cells import CountedCell, View
from napari_wbc.counting.differential import Differential
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import Cell, Model

Typist = Callable[[Cell], Cell]
"""Has the last word on a cell's type, after the classifier."""

# A cell that glides into view gets a better view in nearly every frame, until the stage slows.
SETTLING_S = 0.2
# So many cells are classified at once, on every core, by a caller that waits.
_BATCH = 32


class AnalysisQueue:
    """Gives a differential's cells the classifier's prediction, and then the `typist`'s.

    Until then a cell has the live network's. With `background`, a thread takes each cell once its
    view has stopped improving, and ends when none is left. Without, they wait for `finish`.
    """

    def __init__(
        self, differential: Differential, typist: Typist | None = None, *, background: bool = False
    ) -> None:
        self.typist = typist
        self._differential = differential
        self._background = background
        # The differential's lock guards all of these.
        self._due_s: dict[int, float] = {}
        self._worker: threading.Thread | None = None
        self._error: Exception | None = None
        self._wake = threading.Condition(differential.lock)
        for cell in differential.everything:  # A count may have been cut short.
            if cell.view and awaits_classifier(cell.view.cell):
                self.submit(cell.id)

    def __len__(self) -> int:
        return len(self._due_s)

    def submit(self, cell_id: int) -> None:
        """Queue a cell that has a new view. Raises what last went wrong in the background."""
        with self._differential.lock:
            self._due_s.pop(cell_id, None)
            self._due_s[cell_id] = time.monotonic() + SETTLING_S
            error, self._error = self._error, None
            if self._background and self._worker is None:
                self._worker = threading.Thread(target=self._work, name="napari-wbc analysis")
                self._worker.start()
        if error is not None:
            raise error

    def finish(self, keep: int = 0) -> None:
        """Analyse the waiting cells now, all but the `keep` with the newest views.

        The caller must not hold the differential's lock.
        """
        while (excess := len(self) - keep) > 0:
            with self._differential.lock:
                cell_ids = list(self._due_s)[: min(excess, _BATCH)]
            self._analyze(cell_ids)
        with self._differential.lock:
            worker = None if self._due_s else self._worker
            self._wake.notify()
        if worker is not None:
            worker.join(SETTLING_S)

    def _work(self) -> None:
        while (cell_id := self._next_settled()) is not None:
            try:
                self._analyze([cell_id])
            except Exception as error:  # The cell stays in the queue.
                with self._differential.lock:
                    self._error, self._worker = error, None
                return

    def _next_settled(self) -> int | None:
        with self._differential.lock:
            while self._due_s:
                cell_id, due_s = next(iter(self._due_s.items()))
                if due_s <= time.monotonic():
                    return cell_id
                self._wake.wait(due_s - time.monotonic())
            self._worker = None
            return None

    def _analyze(self, cell_ids: list[int]) -> None:
        differential = self._differential
        with differential.lock:
            if differential.details.signature is not None:
                self._due_s.clear()
            jobs = [(i, self._due_s[i], self._view(i)) for i in cell_ids if i in self._due_s]
        cells = in_parallel(self._typed, [view for *_, view in jobs])
        with differential.lock:
            for (cell_id, due_s, view), cell in zip(jobs, cells, strict=True):
                # The count went on meanwhile. A cell whose entry changed is analysed again.
                if self._due_s.get(cell_id) == due_s and self._view(cell_id) is view:
                    del self._due_s[cell_id]
                    if view and cell and differential.details.signature is None:
                        self._revise(differential[cell_id], view, cell)
            if jobs and differential.details.signature is None:
                differential.note_model_version()
                judge_blasts(differential)

    def _view(self, cell_id: int) -> View | None:
        return self._differential[cell_id].view if cell_id in self._differential else None

    def _typed(self, view: View | None) -> Cell | None:
        if view is None:  # The cell was withdrawn.
            return None
        cell, typist = classify(view.cell), self.typist
        return typist(cell) if typist else cell

    def _revise(self, counted: CountedCell, view: View, cell: Cell) -> None:
        """Put the typed cell into the count, unless typing has left it as it was."""
        if cell is not view.cell:
            nucleated = is_nucleated(cell, by_votes=counted.nucleated)
            self._differential.revise(counted.id, replace(view, cell=cell), nucleated=nucleated)


def is_nucleated(cell: Cell, *, by_votes: bool) -> bool:
    """The frames' votes decide, unless the classifier contradicts the live network on this view."""
    live, classifier = cell.prediction(Model.LIVE), cell.prediction(Model.CLASSIFIER)
    if live and classifier and live.nucleated != classifier.nucleated:
        return classifier.nucleated
    return by_votes
