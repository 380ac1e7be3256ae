"""From a trained network to the two files that ship: its ONNX model and its calibrated head."""

import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from batches import Sampler, stacked
from classifier import Classifier
from live_network import LiveNetwork
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from napari_wbc.classification.classifier import INPUT_PX
from napari_wbc.segmentation.clustering import kmeans
from napari_wbc.segmentation.network.crops import CROP_PX
from napari_wbc.segmentation.network.head import TYPES, Head
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.types import RGB

Network = Classifier | LiveNetwork

_PROTOTYPES_PER_TYPE = 16
# This share of known cells, as other laboratories would show them, is taken for unfamiliar.
_UNFAMILIAR_SHARE = 0.02

logger = logging.getLogger(__name__)


def export_live(network: LiveNetwork, path: Path) -> None:
    _to_onnx(network, CROP_PX, ["masks", "embeddings"], path)


def export_classifier(network: Classifier, path: Path) -> None:
    """Write it with 8-bit matrices, which are a quarter of the size and twice as quick."""
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        _to_onnx(network, INPUT_PX, ["embeddings"], full := Path(folder, "full.onnx"))
        # With the full range, sums overflow on processors that lack VNNI.
        quantize_dynamic(
            full, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )


def fit_head(network: Network, train: Sampler, val: Sampler, count: int, seed: int) -> Head:
    """Take prototypes from `count` crops of `train`, and calibrate on half as many of `val`."""
    rng = np.random.default_rng(seed)
    weights, biases = (each.detach().numpy() for each in network.classify.parameters())
    known = train.draw(count, rng, mild_share=0.5)
    embeddings, answers = embed_all(network, [s.rgb for s in known]), stacked(known, "answers")
    is_certain = answers.sum(axis=1) == 1
    prototypes = np.concatenate(
        [_prototypes(embeddings[is_certain & (answers[:, i] > 0)], rng) for i in range(len(TYPES))]
    )

    unseen = val.draw(count // 2, rng, mild_share=0.5)
    embeddings, answers = embed_all(network, [s.rgb for s in unseen]), stacked(unseen, "answers")
    logits = embeddings @ weights.T + biases

    def loss(factor: float) -> float:
        return float(-np.log((softmax(factor * logits, axis=1) * answers).sum(1) + 1e-3).mean())

    factor = np.float32(minimize_scalar(loss, bounds=(0.3, 3)).x)
    distances = Head(weights, biases, prototypes, np.inf).distances(embeddings)
    limit = np.quantile(distances[answers[:, : len(TYPES)].any(axis=1)], 1 - _UNFAMILIAR_SHARE)
    logger.info("temperature %.2f, distance limit %.3f", 1 / factor, limit)
    return Head(weights * factor, biases * factor, prototypes, float(limit))


@torch.no_grad()
def embed_all(network: Network, crops: Sequence[RGB]) -> Gray:
    return np.concatenate([network.embed(crops[i : i + 32]) for i in range(0, len(crops), 32)])


def _to_onnx(network: Network, side_px: int, outputs: list[str], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, side_px, side_px),),
            path,
            input_names=["crops"],
            output_names=outputs,
            dynamo=False,
        )


def _prototypes(embeddings: Gray, rng: np.random.Generator) -> NDArray[np.float32]:
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    if len(units) <= _PROTOTYPES_PER_TYPE:
        return np.asarray(units)
    seeds = rng.permutation(units)[:_PROTOTYPES_PER_TYPE]
    _, centers = kmeans(units, np.ones(len(units), np.float32), seeds, max_steps=30)
    return np.asarray(centers / np.linalg.norm(centers, axis=1, keepdims=True), np.float32)
