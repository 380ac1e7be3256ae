"""Writing a report. Each file appears whole, and shows the count at one moment."""

import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from napari_wbc.counting.differential import Differential
from napari_wbc.io import tables
from napari_wbc.io.report.columns import cell_columns, differential_columns
from napari_wbc.io.report.page import render
from napari_wbc.io.storage.atomic import writing
from napari_wbc.io.storage.locks import exclusive
from napari_wbc.io.storage.names import slide_stem


def report_name(differential: Differential) -> str:
    """A stem that is safe on any system, whatever the slide is called."""
    return slide_stem(differential.details)


def write_report(differential: Differential, folder: str | os.PathLike[str]) -> tuple[Path, ...]:
    """Write the page, the differential's table and the cells' table, and give their paths."""
    copy = _copy(differential)
    writers = {".html": write_html, ".csv": write_csv, "_cells.csv": write_cells_csv}
    with exclusive("reports"):
        stem = _own_stem(copy, Path(folder))
        for ending, write in writers.items():
            write(copy, Path(folder, stem + ending))
    return tuple(Path(folder, stem + ending) for ending in writers)


def write_html(differential: Differential, path: str | os.PathLike[str]) -> None:
    """One self-contained page."""
    page = render(_copy(differential))
    with writing(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def write_csv(differential: Differential, path: str | os.PathLike[str]) -> None:
    """One line for each row of the differential."""
    with writing(Path(path)) as draft:
        tables.write_csv(draft, differential_columns(_copy(differential)))


def write_cells_csv(differential: Differential, path: str | os.PathLike[str]) -> None:
    """One line for each cell, counted or not, with the machine's call beside the person's."""
    with writing(Path(path)) as draft:
        tables.write_csv(draft, cell_columns(_copy(differential)))


def _own_stem(differential: Differential, folder: Path) -> str:
    """The report's name, numbered where another count began in that second under that name."""
    stem, started = report_name(differential), differential.details.started.isoformat()
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    return next(
        name
        for name in itertools.chain([stem], numbered)
        if _started(folder / f"{name}.html") in (None, started)
    )


def _started(page: Path) -> str | None:
    """When the count of a page was started, if it can be read and says so."""
    with suppress(OSError), page.open("rb") as file:
        if found := re.search(rb'name="count-started" content="(.+?)"', file.read(1024)):
            return found[1].decode()
    return None


def _copy(differential: Differential) -> Differential:
    with differential.lock:
        return Differential(differential.details, differential.everything)
