"""A count's figures in words, alike on the page and in the terminal."""

from collections.abc import Mapping

from napari_wbc.counting.arithmetic import Row
from napari_wbc.counting.details import Details, Refusal

REFUSALS: Mapping[Refusal, str] = {
    Refusal.BLURRED: "blurred",
    Refusal.BLANK: "blank",
    Refusal.THICK: "too thick",
    Refusal.LOW_POWER: "at too low a power",
}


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
