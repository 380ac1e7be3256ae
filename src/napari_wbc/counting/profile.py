"""A laboratory's reviewed cells, and the typing that they teach."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.learning.classifier import Classifier
from napari_wbc.counting.learning.looks import Look, look_at
from napari_wbc.segmentation.network.reading import typing_layer
from napari_wbc.segmentation.network.typing_layer import BLAST_ALARM, SURE, TYPES, Call
from napari_wbc.segmentation.refined import with_call
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import RGB, Cell, CellType

MAX_PER_TYPE = 100
"""A profile keeps the newest of each type, which bounds the fit and follows a drifting stain."""

MAX_PER_COUNT = 150
"""One patient must not fill a profile. Corrections come first, then the rarer types."""

# A profile's own chances are flatter than the network's, so its alarm lies higher.
_LEARNED_BLAST_ALARM = 0.1
# To be sure where the network is not, a profile must hold a cell of that type this much alike.
_FAMILIAR = 0.2
# With fewer cells of a type than this, it overrules that call only after a like correction.
_SHOWN, _PRECEDENT = 3, 0.1
# One that was shown this many types may also suggest another where the network hesitates.
_BROAD = 3
_BLAST = TYPES.index(CellType.BLAST)


@dataclass(frozen=True, eq=False)
class Example:
    """A reviewed cell."""

    count: str
    """When its count was started, which tells counts apart and names no patient."""
    cell_type: str
    crop: RGB
    look: Look


class Profile:
    """It never changes, so any thread may use it. With no examples it types as the network does."""

    def __init__(self, name: str = "", examples: Iterable[Example] = ()) -> None:
        self.name = name
        self.examples = tuple(examples)
        looks, types = [e.look for e in self.examples], [e.cell_type for e in self.examples]
        self._classifier = Classifier(looks, types) if self.examples else None

    def learn(self, differential: Differential) -> "Profile":
        """This profile, with the cells that a person typed, or all of a signed count's.

        What the same count taught before is replaced. A simulated count teaches nothing.
        """
        with differential.lock:
            details, cells = differential.details, differential.cells
        if details.simulated:
            return self
        count = details.started.isoformat()
        reviewed = [cell for cell in cells if cell.person_type or details.signature]
        lesson = [
            Example(count, cell.cell_type, crop, look_at(crop))
            for cell in _most_telling(reviewed)
            if (crop := _crop(cell)) is not None
        ]
        return Profile(self.name, _kept([*lesson, *(e for e in self.examples if e.count != count)]))

    def typed(self, cell: Cell) -> Cell:
        """The cell with this profile's call. One that the network never saw stays as it is."""
        if cell.crop is None:
            return cell
        embedding = _embedding(cell, cell.crop)
        call = typing_layer().call(embedding)
        if not call.nucleated:
            return cell
        doubted = _is_doubted(cell, call)
        if self._classifier is not None:
            call = _corrected(call, embedding, look_at(cell.crop), self._classifier)
        return with_call(cell, replace(call, unsure=call.unsure or doubted))

    def retype(self, differential: Differential) -> int:
        """Type again what no person has typed, unless signed. Gives how many calls changed."""
        changed = 0
        for counted in differential.everything:
            view = counted.view
            if differential.details.signature is not None:
                return changed
            if view is None or not _is_open(counted, view.cell):
                continue
            cell = self.typed(view.cell)
            with differential.lock:  # The count went on meanwhile, and so did the person.
                same = counted.id in differential and differential[counted.id] is counted
                if same and cell != view.cell and differential.details.signature is None:
                    differential.revise(counted.id, replace(view, cell=cell), nucleated=True)
                    changed += (cell.cell_type, cell.unsure) != (counted.cell_type, counted.unsure)
        with differential.lock:
            if differential.details.signature is None:
                differential.edit(profile=self.name)
        return changed


def _corrected(call: Call, embedding: Gray, look: Look, classifier: Classifier) -> Call:
    """The profile's call, which never takes away the network's doubt of a blast."""
    rows, chances = classifier.rows, classifier.chances(look)
    # A row of the laboratory's own cannot be given: its chance makes the others unsure.
    best = max((i for i, row in enumerate(rows) if row in list(CellType)), key=chances.item)
    cell_type, is_own_row = CellType(rows[best]), best != chances.argmax()
    # A profile knows nothing of a type that it was not shown, and would explain it away.
    shown = [row for row, count in classifier.counts.items() if count >= _SHOWN]
    overrules_blindly = cell_type != call.cell_type and call.cell_type not in shown
    if (
        overrules_blindly
        and (call.confidence >= SURE or len(shown) < _BROAD)
        and classifier.likeness(look, cell_type, call.cell_type) < _PRECEDENT
    ):
        return replace(call, confidence=0.0, unsure=True) if is_own_row else call
    network = typing_layer().probabilities(np.array([embedding, look.embedding]))
    confidence = float(chances[best] * network[0, : len(TYPES)].sum())
    agreed = cell_type == call.cell_type and not call.unsure
    unsure = (
        confidence < SURE
        or overrules_blindly
        or network[:, _BLAST].max() > BLAST_ALARM
        or chances[_BLAST] > _LEARNED_BLAST_ALARM
        or (not agreed and classifier.likeness(look, cell_type) < _FAMILIAR)
    )
    return Call(cell_type, confidence, bool(unsure), nucleated=True)


def _embedding(cell: Cell, crop: RGB) -> Gray:
    """A cell from a record made with other weights has none."""
    return look_at(crop).embedding if cell.embedding is None else cell.embedding


def _is_open(counted: CountedCell, cell: Cell) -> bool:
    """False once a person has typed it, and while it is doubted for more than its looks."""
    if counted.person_type is not None or not counted.nucleated or cell.crop is None:
        return False
    return not _is_doubted(cell, typing_layer().call(_embedding(cell, cell.crop)))


def _is_doubted(cell: Cell, network: Call) -> bool:
    """Whether it is unsure though its looks are clear: for its neighbours, say, or its votes."""
    plain = with_call(cell, network)
    is_clear = not plain.unsure and plain.cell_type == cell.cell_type and cell.confidence >= SURE
    return is_clear and cell.unsure


def _crop(counted: CountedCell) -> RGB | None:
    """Half a cell would teach the wrong shape."""
    return counted.view.cell.crop if counted.view and not counted.view.cell.cut_off else None


def _most_telling(cells: list[CountedCell]) -> list[CountedCell]:
    seen: Counter[str] = Counter()
    rank = {}
    for cell in cells:
        if _crop(cell) is not None:
            seen[cell.cell_type] += 1
            rank[cell] = cell.cell_type == cell.machine_type, seen[cell.cell_type]
    return sorted(rank, key=rank.__getitem__)[:MAX_PER_COUNT]


def _kept(newest_first: list[Example]) -> list[Example]:
    """Each crop once, with the latest word on it: the same files may be counted twice."""
    crops: set[bytes] = set()
    held: Counter[str] = Counter()
    kept = []
    for example in newest_first:
        if (crop := example.crop.tobytes()) not in crops:
            crops.add(crop)
            held[example.cell_type] += 1
            if held[example.cell_type] <= MAX_PER_TYPE:
                kept.append(example)
    return kept
