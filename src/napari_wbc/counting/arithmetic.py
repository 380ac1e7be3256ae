"""From counted cells to the figures of a differential."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.details import LABELS, UNSURE, Conventions, Interval
from napari_wbc.counting.differential import Differential, rows_beside
from napari_wbc.types import CellType

CONFIDENCE = 0.95

NOT_WHITE = rows_beside(Conventions())
"""Never rows of the hundred: a laboratory may only put smudge cells among the lymphocytes."""


class Flag(StrEnum):
    """How a share stands to its reference interval."""

    NONE = ""
    LOW = "low"
    HIGH = "high"
    PRESENT = "present"
    """A blast, where the laboratory gives no interval for them."""


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    count: int
    share: float
    """For each white cell: 0 to 1, or more in a row beside the hundred. 0 with no white cell."""
    interval: tuple[float, float] | None
    """The share's exact 95% interval. None beside the hundred, and with no white cell."""
    absolute: float | None
    """In 10⁹/L, where the analyser's count is given."""
    reference: Interval | None
    flag: Flag


@dataclass(frozen=True)
class Tally:
    total: int
    """The hundred: the counts of `rows` and `unsure`."""
    rows: tuple[Row, ...]
    """Every kind of white cell, seen or not."""
    unsure: Row
    beside: tuple[Row, ...]
    wbc_per_nl: float | None
    """The analyser's count, less any nucleated red cells that it included."""


def tally(differential: Differential) -> Tally:
    with differential.lock:
        cells, details = differential.cells, differential.details
    conventions = details.conventions
    counts = Counter(row_of(cell, conventions) for cell in cells)
    beside = rows_beside(conventions)
    total = counts.total() - sum(counts[name] for name in beside)
    wbc_per_nl = details.wbc_per_nl if total else None
    if wbc_per_nl is not None and details.wbc_includes_nrbc:
        wbc_per_nl *= total / (total + counts[CellType.NRBC])
    references = {interval.row: interval for interval in conventions.reference}

    def row(name: str) -> Row:
        count, reference = counts[name], references.get(name)
        share = count / total if total else 0.0
        interval = exact_interval(count, total) if total and name not in beside else None
        absolute = None if wbc_per_nl is None else share * wbc_per_nl
        flag = _flag(name, share, counts[UNSURE] / total, reference) if total else Flag.NONE
        return Row(name, label(name), count, share, interval, absolute, reference, flag)

    # A row that the laboratory has dropped stays for as long as it holds a cell.
    names = dict.fromkeys([*rows(conventions), *counts])
    white = (name for name in names if name not in (UNSURE, *NOT_WHITE))
    return Tally(total, tuple(map(row, white)), row(UNSURE), tuple(map(row, beside)), wbc_per_nl)


def rows(conventions: Conventions) -> tuple[str, ...]:
    """Every type that a person may choose, in the order of a report."""
    white = (name for name in LABELS if name not in (*NOT_WHITE, CellType.UNKNOWN, UNSURE))
    return (*white, *conventions.own_rows, *NOT_WHITE)


def label(row: str) -> str:
    """A row's name for people. The laboratory's own rows are as it spelt them."""
    return LABELS.get(row, row)


def row_of(cell: CountedCell, conventions: Conventions) -> str:
    """The row in which a counted cell is tallied."""
    if cell.unsure:
        return UNSURE
    if cell.cell_type == CellType.SMUDGE and conventions.smudge_as_lymphocyte:
        return CellType.LYMPHOCYTE
    return cell.cell_type


def exact_interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for a share.

    >>> [round(100 * limit, 1) for limit in exact_interval(5, 100)]
    [1.6, 11.3]
    """
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


def _flag(name: str, share: float, unsure: float, reference: Interval | None) -> Flag:
    if reference is None:
        return Flag.PRESENT if name == CellType.BLAST and share else Flag.NONE
    # Rounded as it is printed. A row is not low while the unsure cells could make it up.
    if round(100 * (share + unsure), 1) < reference.low:
        return Flag.LOW
    return Flag.HIGH if round(100 * share, 1) > reference.high else Flag.NONE
