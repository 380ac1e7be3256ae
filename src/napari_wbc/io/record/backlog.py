"""What a count has gained that its file has not."""

from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice
from threading import Event
from typing import TypeVar

from psygnal import SignalInstance

from napari_wbc.counting.cells import CountedCell, FieldOfView, View
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.places import Landmark
from napari_wbc.encoding import jpeg
from napari_wbc.io.record.store import Changes
from napari_wbc.types import RGB

T = TypeVar("T")

FIELD_QUALITY = 85
"""Enough to find and outline a missed cell, at a twentieth of the size."""

MAX_RAW_BYTES = 200_000_000
"""Twenty large frames. While more wait, whoever brings one must compress it."""

# A field is announced before its cells, which may be several.
_RECENT_FIELDS = 3


class Backlog:
    """Only the latest state of each thing waits. The differential's lock guards it all."""

    def __init__(self, differential: Differential) -> None:
        self.waiting = Event()
        """Set while there is something to write."""
        self._differential = differential
        self._cells: dict[int, CountedCell | None] = {}
        self._views: dict[int, View] = {}
        self._landmarks: dict[int, Landmark] = {}
        self._fields: dict[int, RGB | bytes] = {}
        self._recent: deque[tuple[int, RGB]] = deque(maxlen=_RECENT_FIELDS)
        with differential.lock:
            self._shown = {cell.id: cell.view for cell in differential.everything if cell.view}
            self._uses = Counter(view.field.id for view in self._shown.values())
            for signal, slot in self._slots():
                signal.connect(slot)

    def disconnect(self) -> None:
        for signal, slot in self._slots():
            signal.disconnect(slot)

    def field(self, field_id: int) -> RGB | bytes | None:
        with self._differential.lock:
            return self._fields.get(field_id)

    def field_ids(self) -> list[int]:
        """Of every field that a cell refers to, written or not."""
        with self._differential.lock:
            return list(+self._uses)

    def changes(self, max_fields: int | None) -> Changes:
        """What to write next. It goes on waiting until `written` hears of it."""
        with self._differential.lock:
            changes = self._changes(dict(self._cells), dict(self._views), dict(self._landmarks))
            ids = list(islice(self._fields, max_fields))
        return replace(changes, fields={i: data for i in ids if (data := self.compressed(i))})

    def whole(self) -> Changes:
        """The whole count but its fields, for a new file."""
        with self._differential.lock:
            cells: dict[int, CountedCell | None] = {c.id: c for c in self._differential.everything}
            return self._changes(cells, dict(self._shown), dict(self._differential.landmarks))

    def written(self, changes: Changes) -> None:
        with self._differential.lock:
            _forget(self._cells, changes.cells)
            _forget(self._views, changes.views)
            _forget(self._landmarks, changes.landmarks)
            _forget(self._fields, changes.fields)
            rest = self._cells or self._views or self._landmarks or self._fields
            if not rest and changes.details is self._differential.details:
                self.waiting.clear()

    def compressed(self, field_id: int) -> bytes | None:
        """A waiting field as JPEG, which is how it waits from now on."""
        image = self.field(field_id)
        if image is None or isinstance(image, bytes):
            return image
        data = jpeg(image, FIELD_QUALITY)
        with self._differential.lock:
            if self._fields.get(field_id) is image:
                self._fields[field_id] = data
        return data

    def _changes(
        self,
        cells: dict[int, CountedCell | None],
        views: dict[int, View],
        landmarks: dict[int, Landmark],
    ) -> Changes:
        count = self._differential
        return Changes(count.details, count.white_count, cells, views, landmarks, {})

    def _slots(self) -> list[tuple[SignalInstance, Callable[..., None]]]:
        count = self._differential
        return [
            (count.field_seen, self._on_field),
            (count.cell_changed, self._on_cell),
            (count.landmark_changed, self._on_landmark),
            (count.details_changed, self._on_details),
        ]

    def _on_field(self, field: FieldOfView, rgb: RGB) -> None:
        with self._differential.lock:
            self._recent.append((field.id, rgb))

    def _on_cell(self, cell_id: int, cell: CountedCell | None) -> None:
        self._cells[cell_id] = cell
        before, view = self._shown.pop(cell_id, None), cell.view if cell else None
        if view:
            self._shown[cell_id] = view
            self._use(view.field.id)
            if before is None or before.picture_jpeg is not view.picture_jpeg:
                self._views[cell_id] = view
        else:
            self._views.pop(cell_id, None)
        if before:
            self._uses[before.field.id] -= 1
            if not self._uses[before.field.id]:
                self._fields.pop(before.field.id, None)
        self.waiting.set()

    def _use(self, field_id: int) -> None:
        self._uses[field_id] += 1
        if self._uses[field_id] == 1 and (rgb := dict(self._recent).get(field_id)) is not None:
            raw_bytes = sum(f.nbytes for f in self._fields.values() if not isinstance(f, bytes))
            self._fields[field_id] = jpeg(rgb, FIELD_QUALITY) if raw_bytes > MAX_RAW_BYTES else rgb

    def _on_landmark(self, landmark: Landmark) -> None:
        self._landmarks[landmark.id] = landmark
        self.waiting.set()

    def _on_details(self) -> None:
        self.waiting.set()


def _forget(waiting: dict[int, T], written: Mapping[int, object]) -> None:
    """What changed again while it was being written still waits."""
    for key, value in written.items():
        if key in waiting and waiting[key] is value:
            del waiting[key]
