"""From a trained network to the two files that ship: the ONNX model and the typing layer."""

import warnings
from pathlib import Path

import numpy as np
import torch
from batches import CLASSES, Sampler, answers
from examples import Examples
from model import CellNetwork
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from napari_wbc.segmentation.clustering import kmeans
from napari_wbc.segmentation.network.crops import CROP_PX, network_input
from napari_wbc.segmentation.network.typing_layer import TYPES, TypingLayer
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import RGB

# In the order of TYPES. A normal differential, with more room for what gets a smear looked at.
_SHARES_IN_BLOOD = np.array([0.5, 0.28, 0.08, 0.03, 0.01, 0.04, 0.03, 0.03])
_LANDMARKS_PER_TYPE = 24
# This share of known cells, seen through other laboratories' eyes, is taken for unknown.
_NOVEL_SHARE = 0.03


def export(network: CellNetwork, run: Path, out: Path, seed: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, CROP_PX, CROP_PX),),
            out / "cells.onnx",
            input_names=["crops"],
            output_names=["masks", "embeddings"],
            dynamic_axes={name: {0: "n"} for name in ("crops", "masks", "embeddings")},
            dynamo=False,
        )
    _typing_layer(network, run, np.random.default_rng(seed)).save(out / "typing.npz")


def _typing_layer(network: CellNetwork, run: Path, rng: np.random.Generator) -> TypingLayer:
    """Landmarks come from `train`. The temperature and the distance limit are chosen on `val`."""
    weights, biases = (w.detach().numpy() for w in network.classify.parameters())
    known, kinds = _typed_cells(network, Examples.load(run / "train"), rng)
    known /= np.linalg.norm(known, axis=1, keepdims=True)
    landmarks = np.concatenate([_landmarks(known[kinds == kind], rng) for kind in TYPES])

    unseen, kinds = _typed_cells(network, Examples.load(run / "val"), rng)
    logits, right = unseen @ weights.T + biases, np.array([answers(kind) for kind in kinds])
    sharpening = minimize_scalar(
        lambda factor: (
            -np.log((softmax(factor * logits, axis=1) * right).sum(axis=1) + 1e-3).mean()
        ),
        bounds=(0.3, 3),
    ).x.astype(np.float32)
    biases = biases * sharpening + _prior_shift(Sampler(Examples.load(run / "train")))
    layer = TypingLayer(weights * sharpening, biases, landmarks, np.inf)
    limit = float(np.quantile(layer.distances(unseen), 1 - _NOVEL_SHARE))
    print(f"temperature {1 / sharpening:.2f}, distance limit {limit:.3f}")
    return TypingLayer(layer.weights, layer.biases, landmarks, limit)


def _prior_shift(sampler: Sampler) -> Gray:
    """Bayes's rule: from the types' nearly even shares in training to their shares in blood."""
    drawn = np.array([sampler.share(kind) for kind in TYPES])
    shift = np.zeros(len(CLASSES), np.float32)
    shift[: len(TYPES)] = np.log(_SHARES_IN_BLOOD * drawn.sum() / drawn)
    return shift


def _typed_cells(
    network: CellNetwork, examples: Examples, rng: np.random.Generator
) -> tuple[Gray, np.ndarray]:
    """The embedding and type of each cell, as it is and once more in another laboratory."""
    sampler = Sampler(examples)
    typed = np.flatnonzero(np.isin(examples.kind, CLASSES[: len(TYPES)]))
    disturbed = [(index, sampler.disturbed(index, rng)) for index in typed]
    crops = [(i, sampler.plain(i)) for i in typed] + [
        (i, s.rgb) for i, s in disturbed if not s.smudged
    ]
    return _embed(network, [rgb for _, rgb in crops]), examples.kind[[i for i, _ in crops]]


@torch.no_grad()
def _embed(network: CellNetwork, crops: list[RGB]) -> Gray:
    batches = (
        np.array([network_input(c) for c in crops[i : i + 32]]) for i in range(0, len(crops), 32)
    )
    return np.concatenate([network(torch.from_numpy(b).permute(0, 3, 1, 2))[1] for b in batches])


def _landmarks(embeddings: Gray, rng: np.random.Generator) -> Gray:
    seeds = rng.permutation(embeddings)[:_LANDMARKS_PER_TYPE]
    _, centers = kmeans(embeddings, np.ones(len(embeddings), np.float32), seeds, max_steps=30)
    return centers / np.linalg.norm(centers, axis=1, keepdims=True)
