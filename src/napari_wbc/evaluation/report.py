"""An evaluation on disk: one self-contained page, and a table of each image's scores."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from napari_wbc.evaluation.dataset import NO_CELL, PLATELET
from napari_wbc.evaluation.figures import WELL_OUTLINED_DICE, Evaluation
from napari_wbc.evaluation.overlays import COLORS, panels
from napari_wbc.evaluation.scoring import ImageScore, Segmenter
from napari_wbc.evaluation.tables import score_row, tables
from napari_wbc.io.pages import render_page
from napari_wbc.io.storage.atomic import writing
from napari_wbc.io.tables import as_columns, write_csv

PAGE_NAME = "evaluation.html"
TABLE_NAME = "evaluation.csv"

WORST_CASES = 24
"""As many as a person will look at."""


@dataclass(frozen=True)
class Case:
    """An image, how badly it went, and why."""

    score: ImageScore
    badness: float
    findings: tuple[str, ...]


def write_report(evaluation: Evaluation, segmenter: Segmenter, out: Path, title: str) -> Path:
    """Write the page and the table into the folder `out`, and return the page's path."""
    page = render_page(
        "napari_wbc.evaluation",
        "report.html",
        title=title,
        version=version("napari-wbc"),
        evaluation=evaluation,
        tables=tables(evaluation),
        cases=[(case, panels(case.score, segmenter)) for case in worst_cases(evaluation)],
        colors=COLORS,
    )
    rows = [score_row(score) for score in evaluation.scores]
    with writing(out / PAGE_NAME) as draft_page, writing(out / TABLE_NAME) as draft_table:
        draft_page.write_text(page, encoding="utf-8", errors="backslashreplace")
        write_csv(draft_table, as_columns(rows))
    return out / PAGE_NAME


def worst_cases(evaluation: Evaluation) -> list[Case]:
    """Missed and false white cells first, then wrong types and poor outlines, then the rest."""
    gives_types = evaluation.gives_types
    cases = [_case(score, gives_types) for score in evaluation.scores]
    return sorted((c for c in cases if c.badness), key=lambda case: -case.badness)[:WORST_CASES]


def _case(score: ImageScore, gives_types: bool) -> Case:
    faults: dict[str, float] = {}
    if white := score.white_cells:
        faults[f"white cells missed: {len(white.missed)}"] = len(white.missed)
        faults[f"false white cells: {len(white.false)}"] = len(white.false)
    points = score.white_points
    faults[f"white-cell points found: {points}"] = points.total - points.count
    true_type = score.image.cell_type
    if true_type and not score.right:
        if true_type in (NO_CELL, PLATELET) or score.main_cell is None:
            faults[f"labelled {true_type}, but found {'a' if score.main_cell else 'no'} cell"] = 1
        elif gives_types:
            # A wrong call that asks for a second look does less harm than a confident one.
            doubt, weight = (" (unsure)", 1 - WELL_OUTLINED_DICE) if score.unsure else ("", 0.5)
            faults[f"{true_type} called {score.called}{doubt}"] = weight
    if score.dice:
        each = ", ".join(f"{part} {value:.3f}" for part, value in score.dice.items())
        faults[f"Dice: {each}"] = 1 - sum(score.dice.values()) / len(score.dice)
    if score.all_cells_dice is not None:
        faults[f"Dice of all cells: {score.all_cells_dice:.3f}"] = 1 - score.all_cells_dice
    # Recall alone, and lightly: few people mark every red cell.
    for red in (score.red_points, *([score.red_cells.recall] if score.red_cells else [])):
        if red.total:
            faults[f"red cells found: {red}"] = (1 - red.value) / 4
    return Case(score, sum(faults.values()), tuple(text for text in faults if faults[text]))
