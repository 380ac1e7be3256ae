"""Keep the differential in line with what the frames say of each individual."""

from dataclasses import replace

from napari_wbc.counting.analysis import AnalysisQueue, is_nucleated
from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.individuals import Individual
from napari_wbc.types import RGB, UnsureReason


class Listing:
    def __init__(self, differential: Differential, queue: AnalysisQueue) -> None:
        self._differential = differential
        self._queue = queue
        self._shown_field = 0
        self._known_ids = {cell.id for cell in differential.everything}
        self.strangers = list(differential.everything)
        """Cells that no frame has shown yet: from a record, or added by a person."""
        differential.cell_changed.connect(self._notice)

    def entry(self, known: Individual) -> CountedCell | None:
        if known.cell_id is None or known.cell_id not in self._differential:
            return None
        return self._differential[known.cell_id]

    def is_open_to(self, known: Individual) -> bool:
        """Once the target is reached, only the cells in the count still change."""
        entry = self.entry(known)
        return not self._differential.complete or (entry is not None and entry.counted)

    def update(self, known: Individual, field_id: int, rgb: RGB) -> bool:
        """After the frame with this id. True if that has added the individual to the count."""
        differential, before = self._differential, self.entry(known)
        if known.is_fragment:
            if before and before.kept is None:
                differential.withdraw(before.id)
            return False
        is_fresh = known.view.field.id == field_id
        is_news = known.verdict != known.listed_as if before else is_fresh
        if not (is_news and self.is_open_to(known)):
            return False
        if is_fresh and self._shown_field != field_id:
            self._shown_field = field_id
            differential.field_seen.emit(known.view.field, rgb)
        # Where only the votes have changed, the listed view keeps the predictions made since.
        listed = before.view if before else None
        is_new_view = listed is None or listed.field is not known.view.field
        view = known.view if is_new_view or listed is None else listed
        view = replace(view, cell=view.cell.with_reason(UnsureReason.INCONSISTENT, known.disputed))
        nucleated = is_nucleated(view.cell, by_votes=known.nucleated)
        known.listed_as = known.verdict
        if before is None:
            cell_id = known.cell_id = differential.add(view, nucleated=nucleated).id
            self._known_ids.add(cell_id)
        else:
            differential.revise(cell_id := before.id, view, nucleated=nucleated)
        if is_new_view:
            self._queue.submit(cell_id)
        return differential[cell_id].counted and not (before and before.counted)

    def merge(self, twin: Individual, known: Individual) -> None:
        """Leave one entry for the two, the earlier, as `known`'s."""
        theirs, ours = self.entry(twin), self.entry(known)
        if theirs and ours:
            first, second = sorted((theirs.id, ours.id))
            self._differential.withdraw(second, same_as=first)
        if theirs and theirs.id in self._differential:
            known.cell_id, known.view, known.flaw = twin.cell_id, twin.view, twin.flaw
            known.listed_as = twin.listed_as

    def _notice(self, cell_id: int, cell: CountedCell | None) -> None:
        if cell is not None and cell.kept and cell_id not in self._known_ids:
            self._known_ids.add(cell_id)
            self.strangers.append(cell)
