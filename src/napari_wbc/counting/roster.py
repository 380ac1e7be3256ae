"""Which of a frame's cells are known already, and which are new."""

from collections import defaultdict

from napari_wbc.counting.analysis import AnalysisQueue
from napari_wbc.counting.cells import FieldOfView, View
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.individuals import Individual, flaw, is_whole, radius_px, softness, weight
from napari_wbc.counting.listing import Listing
from napari_wbc.counting.observation import Mark
from napari_wbc.counting.pairing import Expected, pair_up
from napari_wbc.counting.places import Link, Transform
from napari_wbc.counting.recognition import Memory, Recognition, Surroundings, same_grain
from napari_wbc.counting.tracking.sights import Sight
from napari_wbc.counting.tracking.tracker import Tracker
from napari_wbc.counting.views import view_of
from napari_wbc.types import Cell

# In red-cell diameters: a view must be this much sharper to replace one, or noise would do it.
_SHARPER = 0.004
# Surroundings are remembered anew when this much more of them shows.
_MORE_SURROUNDINGS = 1.3
# A cell seen whole for this many frames needs as many more to be split in two.
_MAX_HEAD_START = 4.0
_MANY_MISSING = 4


class Roster:
    def __init__(self, differential: Differential, tracker: Tracker, queue: AnalysisQueue) -> None:
        self._differential = differential
        self._listing = Listing(differential, queue)
        self._tracker = tracker
        self._at: defaultdict[int, dict[Individual, None]] = defaultdict(dict)
        self._memory: Memory[Individual] = Memory()
        self._last_field = 0
        self._adopt_strangers()

    def recognize(self, sight: Sight) -> None:
        """Let any known cell in a lost frame say where the frame is."""
        for cell in sight.segmentation.cells:
            if self._tracker.place is None:
                found = self._memory.recall(sight.pattern, complex(*cell.centroid))
                if found:
                    self._tracker.confirm(sight, found.place)

    def enter(self, sight: Sight, place: Link) -> tuple[int, ...]:
        """Take in a usable frame. Gives the ids that it added to the count."""
        self._adopt_strangers()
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
        pairs = pair_up(self._expected(place, sight), cells, sight)
        seen, present = dict(pairs.found), set(pairs.found.values())
        added = []
        for index, cell in enumerate(cells):
            if is_whole(cell, sight):
                if index not in seen:
                    seen[index] = self._meet(cell, sight, field, present, pairs.inside.get(index))
                    present.add(seen[index])
                known = seen[index]
                self._sighted(known, cell, sight, field, nucleated=index < nucleated)
                self._remember(known, cell, sight, field, present)
                if self._listing.update(known, field.id, sight.frame.rgb):
                    added.append(known.cell_id)
        for first, second in pairs.neighbors:
            if first in seen and second in seen:
                seen[first].company.add(seen[second])
                seen[second].company.add(seen[first])
        # Cells do not vanish all together: such a frame was segmented badly.
        if len(pairs.missing) < max(_MANY_MISSING, len(pairs.found)):
            for known, cover in pairs.missing:
                if known not in present and self._missed(known, cover, seen, sight):
                    self._listing.update(known, field.id, sight.frame.rgb)
        return tuple(i for i in added if i is not None and i in self._differential)

    def marks(self, sight: Sight, place: Link) -> tuple[Mark, ...]:
        return tuple(
            Mark(entry.id, (known.point.real, known.point.imag), known.radius_px)
            for known in self._expected(place, sight)
            if (entry := self._listing.entry(known.individual)) and entry.counted
        )

    def _expected(self, place: Link, sight: Sight) -> list[Expected]:
        """The known cells that should show in a frame, if only in part, in its pixels."""
        (rows, cols), to_frame = sight.frame.rgb.shape[:2], place.transform.inverse()
        expected = []
        for landmark_id, way in self._tracker.atlas.near(place.landmark).items():
            if self._at.get(landmark_id):
                way = way.then(to_frame)
                for individual in self._at[landmark_id]:
                    point, radius = way(individual.point), individual.radius_px * way.scale
                    if (
                        -radius < point.real < rows + radius
                        and -radius < point.imag < cols + radius
                    ):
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
        individual = Individual(view, flaw(cell, sight))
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
        self, known: Individual, cell: Cell, sight: Sight, field: FieldOfView, *, nucleated: bool
    ) -> None:
        first_as_cell = nucleated and not known.for_cell
        known.vote(sight, nucleated=nucleated)
        known.sizes.append(radius_px(cell) / field.rbc_diameter_px)
        oddness = known.oddness(cell, field.rbc_diameter_px)
        if not oddness or known.landmark not in self._tracker.atlas.near(field.place.landmark):
            self._place(known, cell, field.place)
        this_flaw = flaw(cell, sight)
        to_beat = known.flaw + known.oddness(known.view.cell, known.view.field.rbc_diameter_px)
        is_better = this_flaw + oddness < to_beat - _SHARPER and (nucleated or not known.for_cell)
        # Only a listed view has its field kept, so an unlisted one is of no use later.
        is_needed = is_better or first_as_cell or self._listing.entry(known) is None
        if is_needed and known.view.field is not field and self._listing.is_open_to(known):
            known.view = view_of(cell, sight.frame.rgb, sight.segmentation, field)
            known.flaw = this_flaw

    def _missed(
        self, known: Individual, cover: int | None, seen: dict[int, Individual], sight: Sight
    ) -> bool:
        """It did not show; `cover` is the cell in its place. False if it is merged into another."""
        if known not in self._at[known.landmark]:
            return False
        if cover is None:
            known.vote(sight, nucleated=False)
        elif cover in seen and self._are_twins(known, seen[cover]):
            self._merge(known, seen[cover])
            return False
        else:
            known.swallowed += weight(sight)
        return True

    def _remember(
        self,
        known: Individual,
        cell: Cell,
        sight: Sight,
        field: FieldOfView,
        present: set[Individual],
    ) -> None:
        surroundings = Surroundings.of(sight.pattern, complex(*cell.centroid), field.place)
        size, is_best_view = surroundings.pattern.values.size, known.view.field is field
        if size >= known.surroundings_px * (1 if is_best_view else _MORE_SURROUNDINGS):
            # More of them may show what the first glimpse could not: that it is known already.
            if known.surroundings_px and (found := self._recall(sight, cell, known.view, present)):
                self._merge(found.known, known)
            known.surroundings_px = size
            self._memory.remember(known, surroundings)

    def _place(self, known: Individual, cell: Cell, place: Link) -> None:
        self._at[known.landmark].pop(known, None)
        known.move_to(cell, place)
        self._at[known.landmark][known] = None

    def _are_twins(self, first: Individual, second: Individual) -> bool:
        """Of two that lie in one place. A record does not say which were ever seen apart."""
        return second not in first.company and not (first.adopted and second.adopted)

    def _merge(self, twin: Individual, known: Individual) -> None:
        self._at[twin.landmark].pop(twin)
        self._memory.forget(twin)
        self._listing.merge(twin, known)
        known.for_cell += twin.for_cell
        known.against += twin.against

    def _adopt_strangers(self) -> None:
        while self._listing.strangers:
            if (view := (cell := self._listing.strangers.pop()).view) is None:
                continue
            self._last_field = max(self._last_field, view.field.id)
            known = Individual(view, softness(view.cell, view.field.rbc_diameter_px), cell.id)
            known.for_cell, known.against = (_MAX_HEAD_START, 0) if cell.nucleated else (0, 1)
            known.listed_as, known.adopted = known.verdict, True
            self._place(known, view.cell, view.field.place)
            pattern = self._tracker.atlas.pattern(known.landmark)
            surroundings = Surroundings.of(pattern, known.point, Link(known.landmark, Transform()))
            known.surroundings_px = surroundings.pattern.values.size
            self._memory.remember(known, surroundings)
