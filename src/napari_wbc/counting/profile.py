"""A laboratory's reviewed cells, and the typing that they teach."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from napari_wbc.classification.classifier import LIMITS, classify
from napari_wbc.classification.correction import Correction
from napari_wbc.classification.features import Features, features_of
from napari_wbc.counting.analysis import is_nucleated
from napari_wbc.counting.blasts import judge_blasts
from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.details import LABELS
from napari_wbc.counting.differential import Differential
from napari_wbc.segmentation.network.head import BLAST, TYPES, probabilities_of
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import RGB, Cell, CellType, Model, Prediction, UnsureReason

MAX_PER_TYPE = 100
"""A profile keeps the newest of each type, which bounds the fit and follows a drifting stain."""

MAX_PER_COUNT = 150
"""One patient must not fill a profile. Corrections come first, then the rarer types."""

# A profile's own probabilities are flatter than the classifier's, so its alarm lies higher.
_LEARNED_MAX_BLAST = 0.1
# To be sure where the classifier is not, a profile must hold a cell of that type this much alike.
_FAMILIAR = 0.2
# With fewer cells of a type than this, it overrules that call only after a like correction.
_SHOWN, _PRECEDENT = 3, 0.1
# One that was shown this many types may also suggest another where the classifier hesitates.
_BROAD = 3
# A count contradicts a type wholesale with this many retyped cells, if they are most of its kind.
_WHOLESALE = 3


@dataclass(frozen=True, eq=False)
class Example:
    """A reviewed cell."""

    count: str
    """When its count was started, which tells counts apart and names no patient."""
    cell_type: str
    crop: RGB
    features: Features


@dataclass(frozen=True)
class Conflict:
    """A count in which most of the classifier's confident calls of one type were retyped."""

    count: str
    """As in `Example`."""
    predicted: CellType
    taught: str
    """What the most of them were retyped as."""
    retyped: int
    confident: int


@dataclass(frozen=True)
class Lesson:
    """What one count has taught a profile."""

    count: str
    """As in `Example`."""
    cells: int
    conflicts: tuple[Conflict, ...]

    @property
    def started(self) -> str:
        """When its count was started, in local time."""
        return f"{datetime.fromisoformat(self.count).astimezone():%Y-%m-%d %H:%M}"

    @property
    def warning(self) -> str:
        """Its conflicts in words, or nothing."""
        retypings = ", and ".join(
            f"{each.retyped} of {each.confident} confident {LABELS[each.predicted].lower()}"
            f" were retyped as {LABELS[each.taught].lower()}"
            for each in self.conflicts
        )
        return retypings and (
            f"The count of {self.started} contradicts the classifier: {retypings}. If that was a"
            " mistake, retype them, or withdraw the count on the Lab tab."
        )


class Profile:
    """It never changes, so any thread may use it. With no examples it types as `examine` does."""

    def __init__(
        self,
        name: str = "",
        examples: Iterable[Example] = (),
        conflicts: Iterable[Conflict] = (),
        unsaved: Iterable[str] | None = None,
    ) -> None:
        self.name = name
        self.examples = tuple(examples)
        counts = {example.count for example in self.examples}
        self.unsaved = frozenset(counts if unsaved is None else unsaved)
        """The counts that it has learnt or withdrawn since it was read from its file."""
        self.conflicts = tuple(each for each in conflicts if each.count in counts)
        cells, types = [e.features for e in self.examples], [e.cell_type for e in self.examples]
        self._correction = Correction(cells, types) if self.examples else None

    @cached_property
    def lessons(self) -> tuple[Lesson, ...]:
        """One for each count that it has learnt from, the latest first."""
        return tuple(
            Lesson(count, cells, tuple(each for each in self.conflicts if each.count == count))
            for count, cells in Counter(example.count for example in self.examples).items()
        )

    def learn(self, differential: Differential) -> "Profile":
        """This profile, with the cells that a person typed, or all of a signed count's.

        What the same count taught before is replaced. A simulated count teaches nothing.
        """
        with differential.lock:
            details, cells = differential.details, differential.cells
        if details.simulated:
            return self
        count = details.started.isoformat()
        reviewed = _most_telling([cell for cell in cells if cell.person_type or details.signature])
        crops = [crop for cell in reviewed if (crop := _crop(cell)) is not None]
        taught = [
            Example(count, cell.cell_type, crop, features)
            for cell, crop, features in zip(
                reviewed, crops, in_parallel(features_of, crops), strict=True
            )
        ]
        # Among all its cells, since those that were left as they were show agreement.
        calls = [(call, cell.cell_type) for cell in cells if (call := _classified(cell))]
        return Profile(
            self.name,
            _kept([*taught, *(e for e in self.examples if e.count != count)]),
            [*find_conflicts(count, calls), *(c for c in self.conflicts if c.count != count)],
            self.unsaved | {count},
        )

    def without(self, lesson: Lesson) -> "Profile":
        """This profile, with what one count taught it withdrawn."""
        examples = (example for example in self.examples if example.count != lesson.count)
        return Profile(self.name, examples, self.conflicts, self.unsaved | {lesson.count})

    def merged_into(self, stored: "Profile") -> "Profile":
        """A profile that others may have taught meanwhile, with this one's unsaved changes."""
        return Profile(
            self.name,
            _kept(
                [example for example in self.examples if example.count in self.unsaved]
                + [example for example in stored.examples if example.count not in self.unsaved]
            ),
            [conflict for conflict in self.conflicts if conflict.count in self.unsaved]
            + [conflict for conflict in stored.conflicts if conflict.count not in self.unsaved],
            unsaved=(),
        )

    def typed(self, cell: Cell) -> Cell:
        """The cell with the classifier's prediction and this profile's, if the networks saw it."""
        if self._correction is None and not cell.predictions:
            return cell
        cell = classify(cell)
        base = cell.prediction(Model.CLASSIFIER)
        if base is None or cell.crop is None or not base.nucleated:
            return cell
        if self._correction is None:
            return cell if cell.predictions[-1] is base else cell.with_prediction(base)
        prediction = _corrected(base, features_of(cell.crop), self._correction)
        if self._is_disputed(base, prediction):
            reasons = (UnsureReason.PROFILE_DISAGREES, *prediction.unsure_reasons)
            prediction = replace(prediction, unsure_reasons=reasons)
        return cell.with_prediction(prediction)

    def retype(self, differential: Differential) -> int:
        """Type again what no person has typed, unless signed. Gives how many calls changed."""
        before = {cell.id: (cell.cell_type, cell.unsure) for cell in differential.everything}
        for cell_id in before:
            while not self._retype_one(differential, cell_id):
                pass
        with differential.lock:
            if differential.details.signature is None:
                if self.examples:
                    differential.note_model_version()
                judge_blasts(differential)
                differential.edit(profile=self.name)
            now = {cell.id: (cell.cell_type, cell.unsure) for cell in differential.everything}
        return sum(now.get(cell_id, call) != call for cell_id, call in before.items())

    def _retype_one(self, differential: Differential, cell_id: int) -> bool:
        """False where another thread changed the cell meanwhile."""
        with differential.lock:
            if cell_id not in differential or differential.details.signature is not None:
                return True
            counted = differential[cell_id]
        view = counted.view
        if view is None or counted.person_type is not None or not counted.nucleated:
            return True
        cell = self.typed(view.cell)
        with differential.lock:
            is_same = cell_id in differential and differential[cell_id] is counted
            if is_same and cell is not view.cell and differential.details.signature is None:
                nucleated = is_nucleated(cell, by_votes=True)
                differential.revise(cell_id, replace(view, cell=cell), nucleated=nucleated)
            return is_same

    def _is_disputed(self, base: Prediction, ours: Prediction) -> bool:
        """Whether it overrules a confident call, or leans on teaching that did so wholesale."""
        if ours.cell_type == base.cell_type and not base.unsure_reasons:
            return False
        overrules = ours.cell_type != base.cell_type and _is_confident(base)
        return overrules or any(conflict.taught == ours.cell_type for conflict in self.conflicts)


def _corrected(base: Prediction, features: Features, correction: Correction) -> Prediction:
    """The profile's prediction, which never takes away the classifier's doubt of a blast."""
    rows, probabilities = correction.rows, correction.probabilities(features)
    # A row of the laboratory's own cannot be given: its probability makes the others unsure.
    best = max((i for i, row in enumerate(rows) if row in list(CellType)), key=probabilities.item)
    cell_type, is_own_row = CellType(rows[best]), best != probabilities.argmax()
    # A profile knows nothing of a type that it was not shown, and would explain it away.
    shown = [row for row, count in correction.counts.items() if count >= _SHOWN]
    overrules_blindly = cell_type != base.cell_type and base.cell_type not in shown
    if (
        overrules_blindly
        and (base.confidence >= LIMITS.min_confidence or len(shown) < _BROAD)
        and correction.similarity(features, cell_type, base.cell_type) < _PRECEDENT
    ):
        added = (UnsureReason.PROFILE_DISAGREES,) if is_own_row else ()
        return replace(base, model=Model.PROFILE, unsure_reasons=base.unsure_reasons + added)
    confidence = float(probabilities[best] * probabilities_of(base)[: len(TYPES)].sum())
    agreed = cell_type == base.cell_type and not base.unsure_reasons
    applies = {
        UnsureReason.POSSIBLE_BLAST: UnsureReason.POSSIBLE_BLAST in base.unsure_reasons
        or probabilities[BLAST] > _LEARNED_MAX_BLAST,
        UnsureReason.POSSIBLE_SMUDGE: UnsureReason.POSSIBLE_SMUDGE in base.unsure_reasons
        and cell_type is not CellType.SMUDGE
        and CellType.SMUDGE not in shown,
        UnsureReason.POSSIBLY_NO_CELL: UnsureReason.POSSIBLY_NO_CELL in base.unsure_reasons,
        UnsureReason.LOW_CONFIDENCE: confidence < LIMITS.min_confidence or overrules_blindly,
        UnsureReason.UNFAMILIAR: not agreed
        and correction.similarity(features, cell_type) < _FAMILIAR,
    }
    reasons = tuple(reason for reason, applied in applies.items() if applied)
    by_row = dict(zip(map(str, rows), probabilities.tolist(), strict=True))
    return Prediction(Model.PROFILE, cell_type, confidence, True, reasons, by_row)


def _is_confident(prediction: Prediction) -> bool:
    return prediction.nucleated and prediction.confidence >= LIMITS.min_confidence


def find_conflicts(count: str, calls: Sequence[tuple[Prediction, str]]) -> list[Conflict]:
    """From the classifier's prediction and the final type of each cell of one count."""
    conflicts = []
    for predicted in TYPES:
        taught = Counter(
            row for call, row in calls if call.cell_type is predicted and _is_confident(call)
        )
        # The classifier cannot have been asked for a type that it does not know.
        others = Counter({row: n for row, n in taught.items() if row in TYPES and row != predicted})
        if others.total() >= _WHOLESALE and 2 * others.total() > taught.total():
            ((row, _),) = others.most_common(1)
            conflicts.append(Conflict(count, predicted, row, others.total(), taught.total()))
    return conflicts


def _classified(counted: CountedCell) -> Prediction | None:
    if counted.view is None or (crop := _crop(counted)) is None:
        return None
    return counted.view.cell.prediction(Model.CLASSIFIER) or features_of(crop).prediction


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
