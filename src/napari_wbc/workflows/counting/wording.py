"""A count's state and figures in words."""

import re

from napari_wbc.counting import arithmetic
from napari_wbc.counting.arithmetic import Row
from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.details import UNSURE
from napari_wbc.counting.differential import Differential
from napari_wbc.io.record import Summary
from napari_wbc.types import CellType
from napari_wbc.workflows.counting.review import Group
from napari_wbc.workflows.counting.slide_count import Phase, SlideCount

_MOST_REASONS = 2


def progress(differential: Differential) -> str:
    details, count = differential.details, differential.white_count
    words = f"{count} of {details.target}" if details.target else f"{count} counted"
    return f"{words} · SIMULATED" if details.simulated else words


def warning(count: SlideCount) -> str:
    """Why nothing is being counted, though it should be."""
    return count.observation.message if count.phase is Phase.COUNTING else ""


def advice(count: SlideCount, *, live: bool) -> str:
    """What to do now."""
    details = count.differential.details
    if details.signature:
        return f"Signed by {details.signature.name}."
    if count.phase is Phase.COMPLETE:
        return "The target is reached. Review the cells, or extend the count."
    if count.phase is Phase.PAUSED:
        return "Paused. Nothing is being counted."
    if details.by_hand:
        return "Press a type's key for each cell."
    if cell := count.last_cell:
        return f"Last cell: {call(cell)}" + ("" if live else "\nThe camera is stopped.")
    return "Move the slide; each cell is counted once." if live else "Press Live or Snap."


def call(cell: CountedCell) -> str:
    """A cell's type, with a question mark where it is unsure."""
    return _one(cell.cell_type) + "?" * cell.unsure


def history(cell: CountedCell) -> str:
    """What the machine and the person made of a cell."""
    if cell.view is None:
        return f"Counted by hand: {call(cell)}."
    if cell.machine_type in (None, CellType.UNKNOWN):
        machine = "The machine gave no type"
    else:
        machine = f"The machine said {_one(cell.view.cell.cell_type)} ({cell.confidence:.0%})"
    if not cell.counted:
        return f"{machine}; {'deleted' if cell.kept is False else 'turned away as no cell'}."
    if cell.person_type:
        return f"{machine}; typed as {call(cell)}."
    if cell.machine_type == CellType.BLAST:
        return f"{machine}. A person must confirm every blast."
    if reasons := [reason.description for reason in cell.unsure_reasons[:_MOST_REASONS]]:
        return f"{machine}, and is unsure because {', and '.join(reasons)}."
    return f"{machine}."


def caption(cell: CountedCell) -> str:
    """A word or two under a cell's picture, where its group does not say it all."""
    if cell.view is None:
        return "by hand"
    if not cell.counted:
        return "deleted" if cell.kept is False else "turned away"
    if cell.unsure:
        return call(cell)
    if cell.person_type is None:
        return f"{cell.confidence:.0%}"
    return "confirmed" if cell.person_type == cell.machine_type else "retyped"


def heading(group: Group) -> str:
    return f"{group.label} ({len(group.cells)})"


def share(row: Row, *, beside: bool) -> str:
    if beside:
        return f"{100 * row.share:.1f} for each 100 white cells"
    if row.interval is None:
        return "No cell yet"
    low, high = (100 * limit for limit in row.interval)
    words = f"{row.share:.1%}, with a 95% interval of {low:.1f}–{high:.1f}%"
    return f"{words}; they count towards the target" if row.name == UNSURE else words


def summary(slide: Summary) -> str:
    state = "signed" if slide.signed else "draft"
    when = f"{slide.started.astimezone():%Y-%m-%d %H:%M}"
    return f"{slide.name or 'No name'}\n{when}, {slide.white_count} cells, {state}"


def _one(row: str) -> str:
    """A laboratory's own row is as it spelt it."""
    label = arithmetic.label(row)
    return re.sub("s$", "", label).lower() if row in list(CellType) else label
