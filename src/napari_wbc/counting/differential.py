"""One slide's count, as the machine and a person make it together."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from psygnal import Signal

from napari_wbc.counting.cells import CountedCell, View
from napari_wbc.counting.details import Conventions, Details, Gap, Signature
from napari_wbc.counting.places import Landmark
from napari_wbc.segmentation.network.version import model_version
from napari_wbc.types import CellType


class Differential:
    """The cells of one slide. Any thread may read or change it, until it is signed.

    The signals fire on the thread that made the change, so their receivers must be quick.
    """

    cell_changed = Signal(int, object)
    """With the id and the `CountedCell`, or None for one that is no more."""
    details_changed = Signal(Details)
    field_seen = Signal(object, object)
    """With a `FieldOfView` and its pixels, just before the first cell that refers to it."""
    landmark_changed = Signal(Landmark)

    def __init__(
        self,
        details: Details | None = None,
        cells: Iterable[CountedCell] = (),
        landmarks: Iterable[Landmark] = (),
    ) -> None:
        self.details = details or Details()
        self.landmarks = {landmark.id: landmark for landmark in landmarks}
        self.lock = threading.RLock()
        self._cells = {cell.id: cell for cell in cells}
        self._last_id = max(self._cells, default=0)
        self._white = {cell.id for cell in self._cells.values() if self._is_white(cell)}
        self._undo: list[dict[int, CountedCell | None]] = []

    def __getitem__(self, cell_id: int) -> CountedCell:
        return self._cells[cell_id]

    def __contains__(self, cell_id: int) -> bool:
        return cell_id in self._cells

    @property
    def everything(self) -> tuple[CountedCell, ...]:
        """In the order seen, with what was turned away or deleted."""
        with self.lock:
            return tuple(self._cells.values())

    @property
    def cells(self) -> tuple[CountedCell, ...]:
        """Each counted cell once, in the order seen."""
        return tuple(cell for cell in self.everything if cell.counted)

    @property
    def white_count(self) -> int:
        """What counts towards the target: white cells, and every unsure cell."""
        return len(self._white)

    @property
    def complete(self) -> bool:
        return self.details.target is not None and self.white_count >= self.details.target

    def edit(self, **details: Any) -> None:
        """Change some of the `Details`."""
        with self._changing():
            self.details = replace(self.details, **details)
            if "conventions" in details:
                self._white = {cell.id for cell in self._cells.values() if self._is_white(cell)}
            self.details_changed.emit(self.details)

    # What the machine does.

    def note_model_version(self) -> None:
        """Say that today's networks have typed cells, in a count that others may have begun."""
        with self._changing():
            if model_version() not in self.details.model_version:
                self.edit(model_version=f"{self.details.model_version}, {model_version()}")

    def add_gap(self, duration_s: float, cause: str) -> None:
        self.edit(gaps=(*self.details.gaps, Gap(datetime.now().astimezone(), duration_s, cause)))

    def add(self, view: View, *, nucleated: bool = True) -> CountedCell:
        """A cell, or an object turned away, that has not been seen before."""
        with self._changing():
            self._last_id += 1
            cell = CountedCell(self._last_id, view, nucleated)
            if nucleated:
                self._undo.append({cell.id: replace(cell, kept=False)})
            return self._put(cell)

    def revise(self, cell_id: int, view: View, *, nucleated: bool) -> None:
        """A better view or a new call. What a person decided stands."""
        with self._changing():
            before = self._cells[cell_id]
            after = self._put(replace(before, view=view, nucleated=nucleated))
            if after.counted and not before.counted:
                self._undo.append({cell_id: replace(after, kept=False)})

    def withdraw(self, cell_id: int, same_as: int | None = None) -> None:
        """Take back what proved to be another cell, which inherits any type that a person gave.

        A person who deleted one of the two saw a double count, so the cell stays counted.
        """
        with self._changing():
            cell = self._cells[cell_id]
            if same_as is not None:
                twin = self._cells[same_as]
                deciding = max(twin, cell, key=lambda each: (each.counted, each.kept is not None))
                kept = True if deciding.kept is None and twin.kept is False else deciding.kept
                person_type = twin.person_type or cell.person_type
                self._put(replace(twin, person_type=person_type, kept=kept))
            self._remove(cell_id)

    def mark(self, landmark: Landmark) -> None:
        """Only the map: a count may be signed while a frame is being placed."""
        with self.lock:
            self.landmarks[landmark.id] = landmark
            if self.details.signature is None:
                self.landmark_changed.emit(landmark)

    # What a person does. Each is one step of undo.

    def add_by_hand(self, cell_type: str | None, view: View | None = None) -> CountedCell:
        """A press of the tally counter, or, with a view, a cell that the machine missed."""
        with self._changing():
            person_type = None if cell_type is None else self._row(cell_type)
            self._last_id += 1
            self._undo.append({self._last_id: None})
            return self._put(CountedCell(self._last_id, view, False, person_type, kept=True))

    def retype(self, cell_ids: Iterable[int], cell_type: str) -> None:
        row = self._row(cell_type)
        self._decide(cell_ids, lambda cell: replace(cell, person_type=row, kept=True))

    def delete(self, cell_ids: Iterable[int]) -> None:
        self._decide(cell_ids, lambda cell: replace(cell, kept=False))

    def restore(self, cell_ids: Iterable[int]) -> None:
        """Count what was turned away or deleted."""
        self._decide(cell_ids, lambda cell: replace(cell, kept=True))

    def undo(self) -> bool:
        """Take back the last cell or decision. False if there is none."""
        with self._changing():
            while self._undo:
                step = {i: then for i, then in self._undo.pop().items() if self._stands(i)}
                for cell_id, before in step.items():
                    if before is None:
                        self._remove(cell_id)
                    else:
                        now = self._cells[cell_id]
                        self._put(replace(now, person_type=before.person_type, kept=before.kept))
                if step:
                    return True
            return False

    def sign(self, name: str) -> None:
        with self._changing():
            if unsure := sum(cell.unsure for cell in self.cells):
                raise ValueError(f"Type every unsure cell before signing: {unsure} left.")
            if not name.strip():
                raise ValueError("A signature needs a name.")
            self.edit(signature=Signature(name.strip(), datetime.now().astimezone()))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.lock:
            if self.details.signature is not None:
                raise ValueError("This count is signed, and cannot be changed.")
            yield

    def _decide(
        self, cell_ids: Iterable[int], decision: Callable[[CountedCell], CountedCell]
    ) -> None:
        with self._changing():
            # The machine may have withdrawn one since the person chose it.
            before = {i: self._cells[i] for i in cell_ids if i in self._cells}
            self._undo.append(dict(before))
            for cell in before.values():
                self._put(decision(cell))

    def _stands(self, cell_id: int) -> bool:
        """False where the machine has itself withdrawn the cell, or turned it away."""
        cell = self._cells.get(cell_id)
        return cell is not None and (cell.nucleated or cell.kept is not None)

    def _put(self, cell: CountedCell) -> CountedCell:
        self._cells[cell.id] = cell
        (self._white.add if self._is_white(cell) else self._white.discard)(cell.id)
        self.cell_changed.emit(cell.id, cell)
        return cell

    def _remove(self, cell_id: int) -> None:
        del self._cells[cell_id]
        self._white.discard(cell_id)
        self.cell_changed.emit(cell_id, None)

    def _is_white(self, cell: CountedCell) -> bool:
        beside = rows_beside(self.details.conventions)
        return cell.counted and (cell.unsure or cell.cell_type not in beside)

    def _row(self, name: str) -> str:
        if name in self.details.conventions.own_rows:
            return name
        if name not in list(CellType) or name == CellType.UNKNOWN:
            raise ValueError(f"The differential has no row called {name!r}.")
        return CellType(name)


def rows_beside(conventions: Conventions) -> tuple[CellType, ...]:
    """What is counted beside the white cells, per hundred of them."""
    return (CellType.NRBC,) + (() if conventions.smudge_as_lymphocyte else (CellType.SMUDGE,))
