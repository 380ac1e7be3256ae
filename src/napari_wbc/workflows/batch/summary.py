"""What became of each input, and the one table that says so."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from napari_wbc.io.tables import write_csv
from napari_wbc.types import CellType
from napari_wbc.workflows.batch.counts import Counts


@dataclass(frozen=True)
class Outcome:
    """An input's results with their counts, or an error that names the file."""

    path: Path
    results: Path | None = None
    """Their path within the batch's folder, less their endings."""
    counts: Counts = field(default_factory=Counts)
    error: str | None = None
    was_done: bool = False
    """True where an earlier run had made them."""


def write_summary(path: Path, outcomes: Sequence[Outcome]) -> None:
    rows = [_row(outcome) for outcome in outcomes]
    write_csv(path, {name: [row[name] for row in rows] for name in _row(Outcome(Path()))})


def _row(outcome: Outcome) -> dict[str, object]:
    counts = outcome.counts
    numbers = {
        "frames": counts.frames,
        "white_cells": counts.white_cells,
        "red_cells": counts.red_cells,
        **{kind.value: counts.types.get(kind, 0) for kind in CellType},
        "unsure": counts.unsure,
    }
    return {
        "file": str(outcome.path),
        "results": outcome.results and outcome.results.as_posix(),
        # A file that was not read has no cells to count, which is not the same as none.
        **(dict.fromkeys(numbers) if outcome.error else numbers),
        "note": " ".join(counts.notes),
        "error": outcome.error,
    }
