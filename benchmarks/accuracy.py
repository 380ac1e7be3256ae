"""Print the tables of docs/accuracy.md, from the `val` and `check` images.

NAPARI_WBC_DATA=... uv run python benchmarks/accuracy.py [TABLE...]
"""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path

from ablations import kmeans_without_transfer, zhang_without_transfer
from disturbances import DISTURBED, lit

import napari_wbc as wbc
from napari_wbc.evaluation import NORMAL_TYPES, Evaluation, Segmenter, Share, evaluate, read_labeled

METHODS: dict[str, Segmenter] = {f"`{m}`": partial(wbc.segment, method=m) for m in wbc.Method}
DEFAULT = METHODS["`refined`"]
STRANGERS = ("jtsc", "cellavision")
CASTS = {"none": (1, 1, 1), "cyan": (0.65, 1, 1), "yellow": (1, 0.95, 0.55), "green": (0.7, 1, 0.7)}
Rows = Iterator[Iterable[object]]


def data() -> Path:
    return Path(os.environ["NAPARI_WBC_DATA"])


@cache
def scored(segmenter: Segmenter, *sets: str) -> Evaluation:
    if len(sets) > 1:
        return sum((scored(segmenter, name) for name in sets), Evaluation())
    return evaluate(read_labeled(data() / sets[0]), segmenter)


def dices(scores: Evaluation) -> str:
    means = (scores.dice(part) for part in ("nucleus", "cytoplasm", "cell"))
    return " / ".join(f"{mean.value:.3f}".lstrip("0") for mean in means if mean.total)


def outlines() -> Rows:
    sets = (*STRANGERS, "bccd", "krd")
    yield "Method", *(f"`{s}` ({len(scored(DEFAULT, s).scores)})" for s in sets)
    for name, method in METHODS.items():
        yield name, *(dices(scored(method, s)) for s in sets)


def zhang() -> Rows:
    errors = ("hausdorff_px", "over_rate", "under_rate", "error_rate", "rde_px")
    yield (
        "Method",
        "Set",
        "A1",
        "A2",
        "Hausdorff, px",
        "OR",
        "UR",
        "ER",
        "RDE",
        "Nucleus",
        "Cytoplasm",
    )
    for name, method in {**METHODS, "`zhang2014`, no transfer": zhang_without_transfer}.items():
        for source in STRANGERS:
            scores = scored(method, source)
            found = scores.white_cells.precision, scores.white_cells.found_per_true
            well = scores.well_outlined("nucleus"), scores.well_outlined("cytoplasm")
            yield (
                *(name, f"`{source}`"),
                *(f"{share.value:.1%}" for share in found),
                *(f"{scores.error(error).value:.{1 if 'px' in error else 3}f}" for error in errors),
                *(f"{share.value:.1%}" for share in well),
            )


def detection() -> Rows:
    yield "", *METHODS
    fields = ("bccd", "krd", "raabin")
    figures = {
        "Recall, `bccd` + `krd` + `raabin`": lambda m: scored(m, *fields).white_cells.recall,
        "Precision, the same": lambda m: scored(m, *fields).white_cells.precision,
        "Recall, `aslan`": lambda m: scored(m, "aslan").white_cells.recall,
        "Precision, `aslan`": lambda m: scored(m, "aslan").white_cells.precision,
        "`chula`'s empty fields with no cell": lambda m: scored(m, "chula").empty_fields,
        "`pbc`'s platelets with no cell": lambda m: scored(m, "pbc").platelets,
        "White cells found on `depto`": lambda m: scored(m, "depto").unsure_of_found.total,
        "Red cells: F1, `aslan`": lambda m: f"{scored(m, 'aslan').red_cells.f1.value:.3f}",
        "Red cells: recall, `chula`": lambda m: scored(m, "chula").red_points,
        "All cells: Dice, `depto`": lambda m: scored(m, "depto").all_cells_dice,
    }
    for name, figure in figures.items():
        yield name, *map(figure, METHODS.values())


def types() -> Rows:
    yield "Set", "`refined`", "Unsure", "Wrong calls that are unsure", "`lin2018`"
    rows = [("`pbc`, five normal types", "pbc", NORMAL_TYPES)]
    rows += [(f"`{s}`", s, ()) for s in ("pbc", *STRANGERS, "lmu", "marrow", "bccd", "krd")]
    for name, source, only in rows:
        ours, lin = (scored(method, source) for method in (DEFAULT, METHODS["`lin2018`"]))
        ours, lin = (ours.of_types(*only), lin.of_types(*only)) if only else (ours, lin)
        yield name, ours.accuracy, ours.unsure, ours.unsure_of_wrong, lin.accuracy


def blasts_in_colors_of(source: str) -> Share:
    """Each of `lmu`'s blasts is moved to another of the set's fields as its template."""
    templates = []
    for image in read_labeled(data() / source)[:: 11 if source == "pbc" else 1]:
        try:
            templates.append(wbc.Template.from_field(wbc.read_image(image.path)))
        except ValueError:
            continue
    turns = iter(templates * 5)
    images = [image for image in read_labeled(data() / "lmu") if image.cell_type == "blast"]
    return evaluate(
        images, lambda rgb: wbc.segment(wbc.color_transfer(rgb, template=next(turns)))
    ).unsure


def blasts() -> Rows:
    yield "", "Share"
    yield "`lmu`'s blasts that are unsure", scored(DEFAULT, "lmu").of_types("blast").unsure
    for source in ("pbc", "cellavision"):
        yield f"the same, in `{source}`'s colours", blasts_in_colors_of(source)
    yield "`marrow`'s blasts that are unsure", scored(DEFAULT, "marrow").of_types("blast").unsure
    normal = scored(DEFAULT, "pbc").of_types(*NORMAL_TYPES).scores
    yield "`pbc`'s normal cells called blasts", Share.of(s.called == "blast" for s in normal)


def robustness() -> Rows:
    yield (
        "Change",
        *(f"Dice, `{s}`" for s in STRANGERS),
        *(f"Types, `{s}`" for s in ("pbc", *STRANGERS)),
    )
    for name, method in {"none": DEFAULT, **DISTURBED}.items():
        typing = (f"{scored(method, s).accuracy.value:.1%}" for s in ("pbc", *STRANGERS))
        yield name, *(dices(scored(method, s)) for s in STRANGERS), *typing


def transfer() -> Rows:
    yield "Cast", *(f"`{s}`, {how}" for s in STRANGERS for how in ("with", "without"))
    for name, gains in CASTS.items():
        methods = [
            lambda rgb, method=method, gains=gains: method(lit(rgb, gains))
            for method in (METHODS["`kmeans`"], kmeans_without_transfer)
        ]
        yield name, *(dices(scored(method, s)) for s in STRANGERS for method in methods)


TABLES = {t.__name__: t for t in (outlines, zhang, detection, types, blasts, robustness, transfer)}

if __name__ == "__main__":
    for title in sys.argv[1:] or TABLES:
        header, *body = ([str(cell) for cell in row] for row in TABLES[title]())
        lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
        print(f"\n{title}\n", *lines, sep="\n", flush=True)
