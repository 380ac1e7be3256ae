"""A person goes through a count's cells, group by group, and signs."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from napari_wbc.counting import arithmetic
from napari_wbc.counting.cells import CountedCell, FieldOfView, View
from napari_wbc.counting.details import UNSURE
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.individuals import radius_px
from napari_wbc.counting.observation import Mark
from napari_wbc.counting.tracking.atlas import Atlas

NOT_COUNTED = "Not counted"


@dataclass(frozen=True)
class Group:
    row: str
    """A type, `UNSURE` or `NOT_COUNTED`."""
    cells: tuple[CountedCell, ...]
    shown: bool
    """Whether the person has had it before their eyes since the machine last added to it."""

    @property
    def label(self) -> str:
        return arithmetic.label(self.row)


class Review:
    def __init__(self, differential: Differential) -> None:
        self.differential = differential
        self._seen: set[tuple[int, str]] = set()
        self._steps = 0

    @property
    def signed(self) -> bool:
        return self.differential.details.signature is not None

    def groups(self) -> list[Group]:
        """Unsure cells first, and in each group the most doubtful. None is empty."""
        by_row = defaultdict(list)
        for cell in self.differential.everything:
            by_row[_row(cell)].append(cell)
        rows = arithmetic.rows(self.differential.details.conventions)
        order = {row: rank for rank, row in enumerate((UNSURE, *rows))}
        groups = []
        for row in sorted(by_row, key=lambda row: (row == NOT_COUNTED, order.get(row, len(order)))):
            cells = sorted(by_row[row], key=lambda cell: (_decided(cell), cell.confidence))
            shown = all(_decided(cell) or (cell.id, row) in self._seen for cell in cells)
            groups.append(Group(row, tuple(cells), shown or self.signed))
        return groups

    def mark_shown(self, group: Group) -> bool:
        """False if it had been shown already."""
        before = len(self._seen)
        self._seen.update((cell.id, group.row) for cell in group.cells)
        return len(self._seen) > before

    def obstacle(self) -> str:
        """What is left to do before the count can be signed; empty when nothing is."""
        groups, steps = self.groups(), []
        if not self.differential.white_count:
            return "There is no white cell to report."
        if unsure := sum(len(group.cells) for group in groups if group.row == UNSURE):
            steps.append(
                f"type the {unsure} unsure cells" if unsure > 1 else "type the unsure cell"
            )
        if unseen := [g.label for g in groups if not g.shown and g.row != UNSURE]:
            steps.append(f"look at {', '.join(unseen)}")
        return f"Before signing, {', and '.join(steps)}." if steps else ""

    def sign(self, name: str) -> None:
        with self.differential.lock:
            if obstacle := self.obstacle():
                raise ValueError(obstacle)
            self.differential.sign(name)

    def retype(self, cell_ids: Iterable[int], row: str) -> None:
        self._decide(cell_ids, lambda ids: self.differential.retype(ids, row))

    def delete(self, cell_ids: Iterable[int]) -> None:
        self._decide(cell_ids, self.differential.delete)

    def restore(self, cell_ids: Iterable[int]) -> None:
        differential = self.differential
        away = (i for i in cell_ids if i in differential and not differential[i].counted)
        self._decide(away, differential.restore)

    def marks_in(self, field: FieldOfView) -> list[Mark]:
        """Where the cells on and round a field lie in it, whichever field each was taken from."""
        with self.differential.lock:
            ways = Atlas(self.differential).near(field.place.landmark)
            views = [(cell.id, cell.view) for cell in self.differential.everything if cell.view]
        marks = []
        for cell_id, view in views:
            if (place := view.field.place).landmark in ways:
                way = place.transform.then(ways[place.landmark])
                way = way.then(field.place.transform.inverse())
                point = way(complex(*view.cell.centroid))
                # A cell that the network could not outline has no size of its own.
                radius = max(radius_px(view.cell), view.field.rbc_diameter_px / 2) * way.scale
                marks.append(Mark(cell_id, (point.real, point.imag), radius))
        return marks

    def add_missed(self, view: View) -> CountedCell:
        cell = self.differential.add_by_hand(None, view)
        self._steps += 1
        return cell

    def undo(self) -> None:
        """Only what was done in review: one press too many must not drop a counted cell."""
        if self._steps:
            self._steps -= 1
            self.differential.undo()

    def begin(self) -> None:
        """The count may have gone on since the last decision, which is then out of reach."""
        self._steps = 0

    def _decide(self, cell_ids: Iterable[int], decision: Callable[[list[int]], object]) -> None:
        if ids := list(cell_ids):
            decision(ids)
            self._steps += 1


def _row(cell: CountedCell) -> str:
    if not cell.counted:
        return NOT_COUNTED
    return UNSURE if cell.unsure else cell.cell_type


def _decided(cell: CountedCell) -> bool:
    return cell.person_type is not None or cell.kept is False
