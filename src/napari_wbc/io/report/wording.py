"""A count's figures in words, alike on the page and in the terminal."""

from collections.abc import Iterable, Mapping

from napari_wbc.counting.arithmetic import Row
from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.details import Details, Refusal
from napari_wbc.types import CellType

REFUSALS: Mapping[Refusal, str] = {
    Refusal.BLURRED: "blurred",
    Refusal.BLANK: "blank",
    Refusal.THICK: "too thick",
    Refusal.LOW_POWER: "at too low a power",
}

MOST_FILES_NAMED = 20
"""For each cause, of those that are no part of a count: a camera may add a note to each image."""


def share(row: Row, total: int) -> str:
    return f"{100 * row.share:.1f}" if total else "–"


def interval(row: Row) -> str:
    return "–".join(f"{100 * limit:.1f}" for limit in row.interval or ())


def absolute(row: Row) -> str:
    """In leukopenia, two decimals would make a cell that was seen read as none."""
    if row.absolute is None:
        return ""
    return "<0.01" if 0 < row.absolute < 0.005 else f"{row.absolute:.2f}"


def reference(row: Row) -> str:
    return f"{row.reference.low:g}–{row.reference.high:g}" if row.reference else ""


def unsure(cells: Iterable[CountedCell]) -> str:
    """Every blast is unsure until a person types it, so a draft's row of blasts can mislead."""
    guesses = [cell.machine_type for cell in cells if cell.unsure]
    if not guesses:
        return ""
    blasts = guesses.count(CellType.BLAST)
    alarm = f" The machine takes {blasts} of them for blasts." if blasts else ""
    return f"Unsure cells wait for a person: shares and flags may change.{alarm}"


def refused(details: Details) -> str:
    parts = (f"{count} {REFUSALS[reason]}" for reason, count in details.refused if count)
    return ", ".join(parts) or "none"


def gaps(details: Details) -> list[str]:
    """One line for each cause."""
    lines = []
    for cause in dict.fromkeys(gap.cause for gap in details.gaps):
        alike = [gap.duration_s for gap in details.gaps if gap.cause == cause]
        times = "Once" if len(alike) == 1 else f"{len(alike)} times"
        lines.append(f"{times}, {sum(alike):.1f} s in all: {cause}")
    return lines


def incomplete(details: Details) -> str:
    """Why the count may lack part of its slide. Empty if nothing says so."""
    if details.unfinished:
        return "INCOMPLETE: the count was interrupted, or is still running."
    if files := sum(omission.missing for omission in details.omissions):
        return f"INCOMPLETE: {files} of the slide's files could not be read, or only in part."
    return ""


def omissions(details: Details, *, missing: bool) -> list[str]:
    """One line for each cause, with its files. Every file whose cells may be missing is named."""
    by_cause: dict[str, list[str]] = {}
    for omission in details.omissions:
        if omission.missing == missing:
            by_cause.setdefault(omission.cause, []).append(omission.file)
    lines = []
    for cause, files in by_cause.items():
        named = files if missing else files[:MOST_FILES_NAMED]
        more = f" and {len(files) - len(named)} more" if len(named) < len(files) else ""
        lines.append(f"{', '.join(named)}{more}: {cause}")
    return lines
