"""The table of cells, and CSV files that a spreadsheet opens as they are meant."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from napari_wbc.types import Cell

_COLUMNS: dict[str, Callable[[Cell], object]] = {
    "label": lambda cell: cell.label,
    "cell_type": lambda cell: cell.cell_type.value,
    "confidence": lambda cell: cell.confidence,
    "unsure": lambda cell: cell.unsure,
    "cut_off": lambda cell: cell.cut_off,
    "x_px": lambda cell: cell.centroid[1],
    "y_px": lambda cell: cell.centroid[0],
    "x_um": lambda cell: cell.pixel_size_um and cell.centroid[1] * cell.pixel_size_um,
    "y_um": lambda cell: cell.pixel_size_um and cell.centroid[0] * cell.pixel_size_um,
    "area_px": lambda cell: cell.area_px,
    "nucleus_area_px": lambda cell: cell.nucleus_area_px,
    "cytoplasm_area_px": lambda cell: cell.cytoplasm_area_px,
    "area_um2": lambda cell: cell.area_um2,
    "nucleus_area_um2": lambda cell: cell.nucleus_area_um2,
    "cytoplasm_area_um2": lambda cell: cell.cytoplasm_area_um2,
    "nucleus_to_cell_ratio": lambda cell: cell.nucleus_to_cell_ratio,
    "lobes": lambda cell: cell.lobes,
    "unsure_reasons": lambda cell: " ".join(cell.unsure_reasons),
}

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs text that starts with one of these."""

DECIMALS = 4
"""Finer than any measurement, and short enough to read."""


def cell_table(cells: Sequence[Cell]) -> dict[str, list[Any]]:
    """One column for each measurement, one row for each cell; None where the scale is unknown."""
    return {name: [value(cell) for cell in cells] for name, value in _COLUMNS.items()}


def as_columns(rows: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    """From one row or more, which all have the same names."""
    return {name: [row[name] for row in rows] for name in rows[0]}


def write_csv(path: Path, columns: Mapping[str, Iterable[object]]) -> None:
    """Write a table in UTF-8, with the mark that Excel needs to read it as such."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(map(_field, row) for row in zip(*columns.values(), strict=True))


def _field(value: object) -> object:
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, DECIMALS) if isinstance(value, float) else value
