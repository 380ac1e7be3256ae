"""Which of a frame's cells are known already, and which are new."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_wbc.counting.cells import CountedCell, FieldOfView, View
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.individuals import Individual, flaw, is_whole, radius_px, softness
from napari_wbc.counting.observation import Mark
from napari_wbc.counting.pairing import Expected, pair_up
from napari_wbc.counting.places import Link, Transform
from napari_wbc.counting.recognition import Memory, Recognition, Surroundings, same_grain
from napari_wbc.counting.tracking.sights import Sight
from napari_wbc.counting.tracking.tracker import Tracker
from napari_wbc.counting.views import view_of
from napari_wbc.types import Cell

Typist = Callable[[Cell], Cell]
"""Gives a cell the machine's call, in place of the shipped network's."""

# In red-cell diameters: a view must be this much sharper to replace one, or noise would do it.
_SHARPER = 0.004
# Surroundings are remembered anew when this much more of them shows.
_MORE_SURROUNDINGS = 1.3
# A cell seen whole for this many frames needs as many more to be split in two.
_MAX_HEAD_START = 5


class Roster:
    def __init__(self, differential: Differential, tracker: Tracker) -> None:
        self._differential = differential
        self._tracker = tracker
        self._at: defaultdict[int, dict[Individual, None]] = defaultdict(dict)
        self._memory: Memory[Individual] = Memory()
        self._last_field = 0
        self._shown_field = 0
        self._by_person: list[CountedCell] = []
        self._ids: set[int] = set()
        for cell in differential.everything:
            self._adopt(cell)
        differential.cell_changed.connect(self._notice)

    def recognize(self, sight: Sight) -> None:
        """Let any known cell in a lost frame say where the frame is."""
        for cell in sight.segmentation.cells:
            if self._tracker.place is None:
                found = self._memory.recall(sight.pattern, complex(*cell.centroid))
                if found:
                    self._tracker.confirm(sight, found.place)

    def enter(self, sight: Sight, place: Link, typist: Typist | None) -> tuple[int, ...]:
        """Take in a usable frame. Gives the ids that it added to the count."""
        while self._by_person:
            self._adopt(self._by_person.pop())
        self._last_field += 1
        field = FieldOfView(
            self._last_field,
            place,
            sight.rbc_diameter_px,
            sight.segmentation.pixel_size_um,
            sight.frame.stage_position_um,
        )
        cells = (*sight.segmentation.cells, *sight.segmentation.rejected)
        nucleated = len(sight.segmentation.cells)
        pairs = pair_up(self._expected(place, sight), cells, sight.frame.rgb.shape)
        seen, touched = dict(pairs.found), []
        present = set(seen.values())
        for index, cell in enumerate(cells):
            if is_whole(cell, sight.segmentation):
                if index not in seen:
                    seen[index] = self._meet(cell, sight, field, present, pairs.inside.get(index))
                    present.add(seen[index])
                self._sighted(seen[index], cell, sight, field, present, nucleated=index < nucleated)
                touched.append(seen[index])
        for first, second in pairs.neighbors:
            if first in seen and second in seen:
                for one, other in ((seen[first], seen[second]), (seen[second], seen[first])):
                    one.company[other] = one.company.get(other, 0) + 1
        for individual, index in pairs.missing:
            if individual not in present and individual in self._at[individual.landmark]:
                if index in seen and seen[index] not in individual.company:
                    self._merge(individual, seen[index])
                    continue
                individual.against += index is None
                individual.swallowed += index is not None
                touched.append(individual)
        added = (self._publish(individual, sight, typist) for individual in touched)
        return tuple(cell_id for cell_id in added if cell_id is not None)

    def marks(self, sight: Sight, place: Link) -> tuple[Mark, ...]:
        return tuple(
            Mark(cell_id, (known.point.real, known.point.imag), known.radius_px)
            for known in self._expected(place, sight)
            if (cell_id := known.individual.cell_id) is not None
            and cell_id in self._differential
            and self._differential[cell_id].counted
        )

    def _expected(self, place: Link, sight: Sight) -> list[Expected]:
        """The known cells that should show in a frame, in its pixels."""
        (rows, cols), to_frame = sight.frame.rgb.shape[:2], place.transform.inverse()
        expected = []
        for landmark_id, way in self._tracker.atlas.near(place.landmark).items():
            if self._at.get(landmark_id):
                way = way.then(to_frame)
                for individual in self._at[landmark_id]:
                    point = way(individual.point)
                    if 0 <= point.real < rows and 0 <= point.imag < cols:
                        radius = individual.radius_px * way.scale
                        expected.append(Expected(individual, point, radius))
        return expected

    def _meet(
        self,
        cell: Cell,
        sight: Sight,
        field: FieldOfView,
        present: set[Individual],
        inside: Individual | None,
    ) -> Individual:
        """The individual for a cell where none was expected. `inside` covered that place so far."""
        view = view_of(cell, sight.frame.rgb, sight.segmentation, field)
        if found := self._recall(sight, cell, view, present):
            return found.known
        individual = Individual(field.place.landmark, 0j, 0.0, view, flaw(cell, sight))
        individual.swallowed = min(inside.for_cell, _MAX_HEAD_START) if inside else 0
        return individual

    def _recall(
        self, sight: Sight, cell: Cell, view: View, others: set[Individual]
    ) -> Recognition[Individual] | None:
        point = complex(*cell.centroid)
        found = self._memory.recall(
            sight.pattern, point, others, lambda k: same_grain(view, k.view)
        )
        if found:
            self._tracker.confirm(sight, found.place)
        return found

    def _sighted(
        self,
        known: Individual,
        cell: Cell,
        sight: Sight,
        field: FieldOfView,
        present: set[Individual],
        *,
        nucleated: bool,
    ) -> None:
        first_as_cell = nucleated and not known.for_cell
        known.for_cell += nucleated
        known.against += not nucleated
        known.sizes.append(radius_px(cell) / field.rbc_diameter_px)
        oddness = known.oddness(cell, field.rbc_diameter_px)
        if not oddness or known.landmark not in self._tracker.atlas.near(field.place.landmark):
            self._at[known.landmark].pop(known, None)
            known.move_to(cell, field.place)
            self._at[known.landmark][known] = None
        this_flaw = flaw(cell, sight)
        to_beat = known.flaw + known.oddness(known.view.cell, known.view.field.rbc_diameter_px)
        sharper = this_flaw + oddness < to_beat - _SHARPER and (nucleated or not known.for_cell)
        if known.view.field is not field and (first_as_cell or sharper):
            known.view = view_of(cell, sight.frame.rgb, sight.segmentation, field)
            known.flaw = this_flaw
        surroundings = Surroundings.of(sight.pattern, complex(*cell.centroid), field.place)
        size = surroundings.pattern.values.size
        if size > _MORE_SURROUNDINGS * known.surroundings_px or (
            sharper and size >= known.surroundings_px
        ):
            # More of them may show what the first glimpse could not: that it is known already.
            if known.surroundings_px and (found := self._recall(sight, cell, known.view, present)):
                self._merge(found.known, known)
            known.surroundings_px = size
            self._memory.remember(known, surroundings)

    def _publish(self, known: Individual, sight: Sight, typist: Typist | None) -> int | None:
        """Bring the differential in line with the votes. Gives the id of a cell newly counted."""
        differential = self._differential
        listed = known.cell_id is not None and known.cell_id in differential
        before = differential[known.cell_id] if known.cell_id is not None and listed else None
        if known.is_fragment:
            if before and before.kept is None:
                differential.withdraw(before.id)
                known.cell_id = None
            return None
        is_new = known.view.field.id == self._last_field
        changed = before is None or is_new or before.nucleated != known.nucleated
        if before and not changed and (not known.disputed or before.unsure or before.person_type):
            return None
        if differential.complete and not (before and before.counted):
            return None
        if before is None and not is_new:
            # Its best view came while it could not be counted, and that field is gone.
            known.flaw = np.inf
            return None
        if is_new and self._shown_field != self._last_field:
            self._shown_field = self._last_field
            differential.field_seen.emit(known.view.field, sight.frame.rgb)
        view = known.view if is_new or before is None or before.view is None else before.view
        cell = typist(view.cell) if typist and is_new else view.cell
        view = replace(view, cell=replace(cell, unsure=cell.unsure or known.disputed))
        if before is None:
            known.cell_id = differential.add(view, nucleated=known.nucleated).id
            self._ids.add(known.cell_id)
            return known.cell_id if known.nucleated else None
        differential.revise(before.id, view, nucleated=known.nucleated)
        return before.id if differential[before.id].counted and not before.counted else None

    def _merge(self, twin: Individual, known: Individual) -> None:
        """Two that lie in one place, and were never seen apart, are one."""
        self._at[twin.landmark].pop(twin)
        if twin.surroundings_px:
            self._memory.forget(twin)
        listed = sorted(i for i in (twin.cell_id, known.cell_id) if i and i in self._differential)
        if len(listed) == 2:
            self._differential.withdraw(listed[1], same_as=listed[0])
        if listed and listed[0] == twin.cell_id:
            known.cell_id, known.view, known.flaw = twin.cell_id, twin.view, twin.flaw
        known.for_cell += twin.for_cell
        known.against += twin.against

    def _notice(self, cell_id: int, cell: CountedCell | None) -> None:
        if cell is not None and cell.kept and cell_id not in self._ids:
            self._ids.add(cell_id)
            self._by_person.append(cell)

    def _adopt(self, cell: CountedCell) -> None:
        """Take over a cell from a record, or one that a person added."""
        self._ids.add(cell.id)
        if cell.view is None:
            return
        view, place = cell.view, cell.view.field.place
        self._last_field = max(self._last_field, view.field.id)
        its_flaw = softness(view.cell, view.field.rbc_diameter_px)
        known = Individual(place.landmark, 0j, 0.0, view, its_flaw, cell.id)
        known.for_cell, known.against = _MAX_HEAD_START * cell.nucleated, int(not cell.nucleated)
        known.move_to(view.cell, place)
        self._at[known.landmark][known] = None
        pattern = self._tracker.atlas.pattern(known.landmark)
        surroundings = Surroundings.of(pattern, known.point, Link(known.landmark, Transform()))
        known.surroundings_px = surroundings.pattern.values.size
        self._memory.remember(known, surroundings)
