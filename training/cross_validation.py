"""Leave whole laboratories out of training in turn, and print how their cells are then typed.

python training/cross_validation.py DATA

The networks are kept in the run's folder, so after a change to a limit or a prior in the package
this prints the tables again in a few minutes.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import classifier
import live_network
import numpy as np
import smudges
import typer
from batches import Sampler
from classifier import Classifier
from examples import Examples, cut_examples
from export import Network, embed_all, fit_head
from live_network import LiveNetwork
from stages import trained, workers

from napari_wbc.classification import classifier as shipped
from napari_wbc.io.storage.atomic import replacing
from napari_wbc.segmentation.network import reading
from napari_wbc.segmentation.network.head import TYPES, Head, predict
from napari_wbc.types import NORMAL_TYPES, RGB, CellType, Model, Prediction

# `pbc` is never left out: it alone has immature granulocytes, nucleated red cells and platelets.
FOLDS = (("lmu", "krd", "bccd"), ("marrow", "raabin"))
# Fewer than for the shipped networks, so that the folds take under an hour.
CLASSIFIER_STEPS, LIVE_STEPS, HEAD_CROPS = 1_200, 2_000, 2_000
SMUDGES = "smudges"
_SMUDGE_COUNT = 200


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="One folder for each labelled set.")],
    run: Annotated[Path, typer.Option(help="For examples and checkpoints.")] = Path("training/run"),
    seed: int = 0,
) -> None:
    with workers() as pool:
        for split in ("train", "val"):
            pool.submit(cut_examples, data, split, run / split, seed).result()
        for stage in [pool.submit(embed_left_out, run, fold, seed) for fold in FOLDS]:
            stage.result()
    for model in (Model.CLASSIFIER, Model.LIVE):
        print(f"\n{model}\n")
        _print_row(["Left out", "Cells", "Right", "Unsure", "Sure and wrong", "Sure and normal"])
        _print_row(["---"] * 6)
        for fold in FOLDS:
            for name, kinds, predictions in left_out_groups(run, fold, model):
                _print_row([name, len(kinds), *_figures(kinds, predictions)])


def embed_left_out(run: Path, fold: Sequence[str], seed: int) -> None:
    """Train both networks without these laboratories, and store their cells' embeddings."""
    folder = _folder(run, fold)
    if (folder / "cells.npz").exists():
        return
    folder.mkdir(exist_ok=True)
    train, val = (Sampler(Examples.load(run / split), fold) for split in ("train", "val"))
    networks: dict[str, Network] = {
        Model.CLASSIFIER: trained(
            folder / "classifier.pt",
            Classifier,
            lambda: classifier.fine_tune(train, CLASSIFIER_STEPS, seed),
        ),
        Model.LIVE: trained(
            folder / "live.pt", LiveNetwork, lambda: live_network.train(train, LIVE_STEPS, seed)
        ),
    }
    crops, kinds, sources = zip(*_left_out_cells(train, val, seed), strict=True)
    arrays = {"kinds": np.array(kinds), "sources": np.array(sources)}
    for model, network in networks.items():
        fit_head(network, train, val, HEAD_CROPS, seed).save(folder / f"{model}.npz")
        arrays[model] = embed_all(network, crops)
    with replacing(folder / "cells.npz") as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def left_out_groups(
    run: Path, fold: Sequence[str], model: Model
) -> Iterator[tuple[str, list[str], list[Prediction]]]:
    """Each left-out laboratory's normal cells and blasts, and the smudge cells made from them."""
    folder = _folder(run, fold)
    with np.load(folder / "cells.npz") as stored:
        cells = dict(stored)
    heads = {each: Head.load(folder / f"{each}.npz") for each in (Model.CLASSIFIER, Model.LIVE)}
    probabilities = heads[model].probabilities(cells[model])
    if model is Model.CLASSIFIER:
        live = heads[Model.LIVE].probabilities(cells[Model.LIVE])
        probabilities = shipped.combine(probabilities, live)
    limits = shipped.LIMITS if model is Model.CLASSIFIER else reading.LIMITS
    familiar = heads[model].distances(cells[model]) <= heads[model].max_distance
    groups = {"normal cells": NORMAL_TYPES, "blasts": [CellType.BLAST]}
    chosen = {
        f"`{source}`, {name}": (cells["sources"] == source) & np.isin(cells["kinds"], kinds)
        for source in fold
        for name, kinds in groups.items()
    } | {"Drawn smudge cells among them": cells["sources"] == SMUDGES}
    for name, among in chosen.items():
        if among.any():
            pairs = zip(probabilities[among], familiar[among], strict=True)
            predictions = [predict(model, p, limits, familiar=known) for p, known in pairs]
            yield name, cells["kinds"][among].tolist(), predictions


def _left_out_cells(train: Sampler, val: Sampler, seed: int) -> Iterator[tuple[RGB, str, str]]:
    """The crop, type and laboratory of each; then smudge cells of a kind never trained on."""
    for sampler in (train, val):
        examples = sampler.examples
        for index in np.flatnonzero(~sampler.used & np.isin(examples.kind, TYPES)):
            yield sampler.plain(index), examples.kind[index], examples.source[index]
    rng, examples = np.random.default_rng(seed), train.examples
    outlined = ~train.used & np.isin(examples.kind, TYPES) & examples.trusted.all(axis=1)
    for index in rng.choice(np.flatnonzero(outlined), _SMUDGE_COUNT):
        yield train.augmented(index, rng, 1.0, smudges.drawn).rgb, CellType.SMUDGE, SMUDGES


def _figures(kinds: list[str], predictions: list[Prediction]) -> list[str]:
    called = np.array([each.cell_type if each.nucleated else "" for each in predictions])
    sure = np.array([not each.unsure_reasons for each in predictions])
    right = called == kinds
    shares = [f"{each.mean():.1%}" for each in (right, ~sure, sure & ~right)]
    is_normal = kinds[0] in NORMAL_TYPES
    return [*shares, "" if is_normal else f"{(sure & np.isin(called, NORMAL_TYPES)).mean():.1%}"]


def _folder(run: Path, fold: Sequence[str]) -> Path:
    return run / "-".join(["without", *fold])


def _print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    typer.run(main)
