"""A count as tables. Every line names its slide, so that many slides' tables can be stacked."""

from collections.abc import Mapping, Sequence

from napari_wbc.counting.arithmetic import Row, row_of, tally
from napari_wbc.counting.blasts import blast_alert
from napari_wbc.counting.cells import CountedCell
from napari_wbc.counting.details import Details
from napari_wbc.counting.differential import Differential
from napari_wbc.io.report import wording
from napari_wbc.io.tables import as_columns, cell_table

Columns = Mapping[str, Sequence[object]]

# The call is given under other names, and a label means nothing outside its frame.
_NOT_MEASUREMENTS = {"label", "cell_type", "confidence", "unsure"}


def differential_columns(differential: Differential) -> Columns:
    details, result = differential.details, tally(differential)
    blasts = blast_alert(differential)
    lines = [
        _slide(details)
        | _figures(row, result.total, beside=row in result.beside)
        | {
            "reference": details.conventions.reference_name,
            "white_cells": result.total,
            "wbc_1e9_per_l": result.wbc_per_nl,
            "fields_refused": sum(count for _, count in details.refused),
            "gaps": len(details.gaps),
            "signed_by": details.signature and details.signature.name,
            "signed_at": details.signature and details.signature.at.isoformat(timespec="seconds"),
            "comments": details.comments,
            "use": "for research use only",
            "incomplete": wording.incomplete(details),
            "files_not_read": " | ".join(wording.omissions(details, missing=True)),
            "files_left_out": " | ".join(wording.omissions(details, missing=False)),
            "blast_alert": blasts,
        }
        for row in (*result.rows, result.unsure, *result.beside)
    ]
    return as_columns(lines)


def cell_columns(differential: Differential) -> Columns:
    details, cells = differential.details, differential.everything
    return {
        **{name: [value] * len(cells) for name, value in _slide(details).items()},
        "cell": [cell.id for cell in cells],
        "counted": [cell.counted for cell in cells],
        "row": [row_of(cell, details.conventions) if cell.counted else None for cell in cells],
        "person_type": [cell.person_type for cell in cells],
        "machine_type": [cell.machine_type if cell.nucleated else None for cell in cells],
        "confidence": [cell.view and cell.confidence for cell in cells],
        "field": [cell.view and cell.view.field.id for cell in cells],
        **_measurements(cells),
        "incomplete": [wording.incomplete(details)] * len(cells),
    }


def _slide(details: Details) -> dict[str, object]:
    status = "signed" if details.signature else "draft"
    return {
        "slide": details.name,
        "started": details.started.isoformat(timespec="seconds"),
        "status": f"SIMULATED {status}" if details.simulated else status,
    }


def _figures(row: Row, total: int, beside: bool) -> dict[str, object]:
    low, high = (100 * limit for limit in row.interval) if row.interval else (None, None)
    return {
        "row": row.name,
        "count": row.count,
        "white_cell": not beside,
        "per_100_white": 100 * row.share if total else None,
        "ci95_low": low,
        "ci95_high": high,
        "absolute_1e9_per_l": row.absolute,
        "reference_low": row.reference and row.reference.low,
        "reference_high": row.reference and row.reference.high,
        "flag": row.flag,
    }


def _measurements(cells: Sequence[CountedCell]) -> Columns:
    table = cell_table([cell.view.cell for cell in cells if cell.view])
    values = {name: iter(table[name]) for name in table if name not in _NOT_MEASUREMENTS}
    return {name: [next(each) if c.view else None for c in cells] for name, each in values.items()}
