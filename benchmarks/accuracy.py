"""Print the tables of docs/accuracy.md, from the `val` and `check` images.

NAPARI_WBC_DATA=... uv run python benchmarks/accuracy.py [TABLE...]
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from ablations import kmeans_without_transfer, zhang_without_transfer
from disturbances import DISTURBED, lit, smudged

import napari_wbc as wbc
from napari_wbc.classification.blasts import BlastEvidence
from napari_wbc.evaluation import NORMAL_TYPES, Evaluation, Segmenter, Share, evaluate, read_labeled

METHODS: dict[str, Segmenter] = {f"`{m}`": partial(wbc.examine, method=m) for m in wbc.Method}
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


def sure_and_wrong(scores: Evaluation) -> Share:
    return Share.of(bool(s.main_cell) and not (s.right or s.unsure) for s in scores.scores)


def sure_and_normal(scores: Evaluation) -> Share:
    return Share.of(s.called in NORMAL_TYPES and not s.unsure for s in scores.scores)


def percent(share: Share) -> str:
    return f"{share.value:.1%}"


def types() -> Rows:
    figures = ("unsure", "sure and wrong")
    yield "Set", "`examine`: right", *figures, "`segment`: right", *figures, "`lin2018`: right"
    rows = [("`pbc`, five normal types", "pbc", NORMAL_TYPES)]
    rows += [(f"`{s}`", s, ()) for s in ("pbc", "lmu", "marrow", "bccd", "krd", "bcisc", "jtsc")]
    for name, source, only in rows:
        full, live, lin = (
            scored(method, source).of_types(*only) if only else scored(method, source)
            for method in (DEFAULT, wbc.segment, METHODS["`lin2018`"])
        )
        yield (
            *(name, full.accuracy, percent(full.unsure), percent(sure_and_wrong(full))),
            *map(percent, (live.accuracy, live.unsure, sure_and_wrong(live), lin.accuracy)),
        )


def blasts_in_pbc_colors(method: Segmenter) -> Evaluation:
    """Each of `lmu`'s blasts is moved to another of `pbc`'s fields as its template."""
    fields = [image for image in read_labeled(data() / "pbc") if image.cell_type == "monocyte"]
    templates = (wbc.Template.from_field(wbc.read_image(image.path)) for image in fields)
    images = [image for image in read_labeled(data() / "lmu") if image.cell_type == "blast"]
    return evaluate(images, lambda rgb: method(wbc.color_transfer(rgb, template=next(templates))))


def smudge_cells(method: Segmenter, source: str, step: int = 1) -> Evaluation:
    """The set's lymphocytes, monocytes and blasts, each burst by `smudged`."""
    images = [
        replace(image, cell_type="smudge")
        for image in read_labeled(data() / source)
        if image.cell_type in ("lymphocyte", "monocyte", "blast")
    ]
    rng = np.random.default_rng(0)
    return evaluate(images[::step], lambda rgb: method(smudged(rgb, rng)))


def abnormal() -> Rows:
    yield "", "`examine`: named", "sure and normal", "`segment`: named", "sure and normal"
    groups: dict[str, Callable[[Segmenter], Evaluation]] = {
        "`lmu`'s blasts": lambda method: scored(method, "lmu").of_types("blast"),
        "the same, in `pbc`'s colours": blasts_in_pbc_colors,
        "`marrow`'s blasts": lambda method: scored(method, "marrow").of_types("blast"),
        "`pbc`'s nucleated red cells": lambda method: scored(method, "pbc").of_types("nrbc"),
        "Smudge cells made from `pbc`": partial(smudge_cells, source="pbc", step=2),
        "Smudge cells made from `lmu`": partial(smudge_cells, source="lmu"),
    }
    for name, group in groups.items():
        full, live = group(DEFAULT), group(wbc.segment)
        yield (
            name,
            full.accuracy,
            *map(percent, (sure_and_normal(full), live.accuracy, sure_and_normal(live))),
        )


def alerts(normal: Evaluation, blasts: Evaluation, share: float, draws: int = 500) -> Share:
    """How many slides of 100 cells raise the blast alert, with this share drawn from `blasts`."""
    rng, count = np.random.default_rng(0), round(100 * share)
    pools = [[s.main_cell for s in each.scores if s.main_cell] for each in (normal, blasts)]

    def slide() -> Iterator[wbc.Cell]:
        for pool, size in zip(pools, (100 - count, count), strict=True):
            yield from (pool[i] for i in rng.choice(len(pool), size, replace=size > len(pool)))

    return Share.of(BlastEvidence.of(slide()).suggests_blasts for _ in range(draws))


def blast_alert() -> Rows:
    shares = (0, 0.05, 0.1, 0.2)
    yield "Normal cells of", *(f"{share:.0%} blasts" for share in shares)
    blasts = scored(DEFAULT, "lmu").of_types("blast")
    for source in ("pbc", "krd", "bcisc", "jtsc"):
        normal = scored(DEFAULT, source).of_types(*NORMAL_TYPES)
        yield f"`{source}`", *(percent(alerts(normal, blasts, share)) for share in shares)


def robustness() -> Rows:
    """Of `pbc`, every fourth image."""
    yield "Change", *(f"Dice, `{s}`" for s in STRANGERS), "Types, `pbc`", "Types, `jtsc`"
    some = read_labeled(data() / "pbc")[::4]
    for name, method in {"none": DEFAULT, **DISTURBED}.items():
        typing = evaluate(some, method).accuracy, scored(method, "jtsc").accuracy
        yield name, *(dices(scored(method, s)) for s in STRANGERS), *map(percent, typing)


def transfer() -> Rows:
    yield "Cast", *(f"`{s}`, {how}" for s in STRANGERS for how in ("with", "without"))
    for name, gains in CASTS.items():
        methods = [
            lambda rgb, method=method, gains=gains: method(lit(rgb, gains))
            for method in (METHODS["`kmeans`"], kmeans_without_transfer)
        ]
        yield name, *(dices(scored(method, s)) for s in STRANGERS for method in methods)


TABLES = {
    t.__name__: t
    for t in (outlines, zhang, detection, types, abnormal, blast_alert, robustness, transfer)
}

if __name__ == "__main__":
    for title in sys.argv[1:] or TABLES:
        header, *body = ([str(cell) for cell in row] for row in TABLES[title]())
        lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
        print(f"\n{title}\n", *lines, sep="\n", flush=True)
