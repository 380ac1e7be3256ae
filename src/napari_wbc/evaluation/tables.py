"""An evaluation as tables, the same in the terminal and on the page."""

from dataclasses import dataclass

from napari_wbc.evaluation.dataset import PLATELET, TYPES
from napari_wbc.evaluation.figures import (
    NUCLEATED_TYPES,
    WELL_OUTLINED_DICE,
    Evaluation,
)
from napari_wbc.evaluation.metrics import ErrorName, Mean, Share
from napari_wbc.evaluation.scoring import PARTS, ImageScore
from napari_wbc.types import NORMAL_TYPES, CellType

PART_TITLES = dict(zip(PARTS, ("Nucleus", "Cytoplasm", "Whole cell"), strict=True))
ERRORS: dict[ErrorName, str] = {
    "over_rate": "Over-segmentation rate (OR)",
    "under_rate": "Under-segmentation rate (UR)",
    "error_rate": "Overall error rate (ER)",
    "hausdorff_px": "Hausdorff distance, px",
    "rde_px": "Relative distance error (RDE), px",
}

Figures = dict[str, dict[str, Mean | Share]]
"""By row, then by column."""


@dataclass(frozen=True)
class Table:
    """Text, with each row's name in the first column."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


def tables(evaluation: Evaluation) -> list[Table]:
    """Every figure that the labels allow, and no other."""
    every = [
        _table("Outlines", _outlines(evaluation)),
        _table("Errors of the whole cell, where it was found", _errors(evaluation)),
        _table("Detection", _detection(evaluation)),
        _table("Nothing to find", _nothing_to_find(evaluation)),
        _table("Mean Dice by type", _dice_by_type(evaluation)),
        _table("By type", _by_type(evaluation)),
    ]
    if evaluation.gives_types:
        every += [_table("Typing", _typing(evaluation)), _confusion(evaluation)]
    return [table for table in every if table.rows]


def score_row(score: ImageScore) -> dict[str, object]:
    """One image's line of the CSV; None where it has no label for the figure."""
    one = Evaluation((score,))
    means = {
        **{f"{part}_dice": one.dice(part) for part in PARTS},
        "all_cells_dice": one.all_cells_dice,
        **{str(name): one.error(name) for name in ERRORS},
    }
    row: dict[str, object] = {
        "image": score.image.path.name,
        "split": score.image.split,
        "cell_type": score.image.cell_type,
        "called": score.called,
        "unsure": score.unsure,
        "cells_found": len(score.cells),
        **{name: mean.value if mean.total else None for name, mean in means.items()},
    }
    for kind, cells in (("wbc", score.white_cells), ("rbc", score.red_cells)):
        row[f"{kind}_matched"] = cells and cells.matched
        row[f"{kind}_missed"] = cells and len(cells.missed)
        row[f"{kind}_false"] = cells and len(cells.false)
    return row | {"reason": score.reason}


def _table(title: str, figures: Figures) -> Table:
    rows = {name: row for name, row in figures.items() if any(f.total for f in row.values())}
    first = next(iter(figures.values()))
    columns = [name for name in first if any(row[name].total for row in rows.values())]
    text = tuple((name, *(str(row[column]) for column in columns)) for name, row in rows.items())
    return Table(title, ("", *columns), text)


def _outlines(evaluation: Evaluation) -> Figures:
    well = f"Well outlined (Dice >= {WELL_OUTLINED_DICE})"
    figures: Figures = {
        name: {"Mean Dice": evaluation.dice(part), well: evaluation.well_outlined(part)}
        for part, name in PART_TITLES.items()
    }
    figures["Red and white cells"] = {"Mean Dice": evaluation.all_cells_dice, well: Share(0, 0)}
    return figures


def _errors(evaluation: Evaluation) -> Figures:
    return {title: {"Mean": evaluation.error(name)} for name, title in ERRORS.items()}


def _detection(evaluation: Evaluation) -> Figures:
    white, red = evaluation.white_cells, evaluation.red_cells
    return {
        name: dict(zip(("White cells", "Red cells"), pair, strict=True))
        for name, pair in {
            "Precision (A1)": (white.precision, red.precision),
            "Recall": (white.recall, red.recall),
            "F1": (white.f1, red.f1),
            "Found per true cell (A2)": (white.found_per_true, red.found_per_true),
            "Recall of points": (evaluation.white_points, evaluation.red_points),
        }.items()
    }


def _nothing_to_find(evaluation: Evaluation) -> Figures:
    return {
        "Fields with no white cell": {"Gave no cell": evaluation.empty_fields},
        "Platelets": {"Gave no cell": evaluation.platelets},
    }


def _dice_by_type(evaluation: Evaluation) -> Figures:
    return {
        name: {title: evaluation.of_types(name).dice(part) for part, title in PART_TITLES.items()}
        for name in NUCLEATED_TYPES
    }


def _by_type(evaluation: Evaluation) -> Figures:
    figures: Figures = {}
    for name in NUCLEATED_TYPES:
        subset = evaluation.of_types(name)
        figures[name] = {
            "Recall": subset.white_cells.recall,
            "Well outlined": subset.well_outlined(),
        }
        if evaluation.gives_types:
            figures[name] |= {"Typed right": subset.accuracy, "Unsure": subset.unsure}
    return figures


def _typing(evaluation: Evaluation) -> Figures:
    return {
        "Right, all types": {"Share": evaluation.accuracy},
        "Right, five normal types": {"Share": evaluation.of_types(*NORMAL_TYPES).accuracy},
        "Unsure, of the labelled cells": {"Share": evaluation.unsure},
        "Unsure, of the wrong calls": {"Share": evaluation.unsure_of_wrong},
        "Unsure, of all cells found": {"Share": evaluation.unsure_of_found},
    }


def _confusion(evaluation: Evaluation) -> Table:
    counts = evaluation.confusion
    present = {name for pair in counts for name in pair}
    names = [name for name in (*TYPES, CellType.UNKNOWN.value) if name in present]
    columns = [name for name in names if name != PLATELET]
    rows = tuple(
        (true, *(str(counts[true, called]) for called in columns))
        for true in names
        if any(counts[true, called] for called in columns)
    )
    # Four letters tell the types apart, and fit a terminal.
    return Table("Confusion matrix", ("True \\ called", *(name[:4] for name in columns)), rows)
