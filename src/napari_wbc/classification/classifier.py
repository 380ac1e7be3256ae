"""The classifier: a fine-tuned DINOv2 that types one cell from the live network's crop."""

import weakref

import cv2
import numpy as np

from napari_wbc.segmentation.network.head import (
    BLAST,
    SMUDGE,
    TYPES,
    Limits,
    predict,
    probabilities_of,
    shipped_head,
)
from napari_wbc.segmentation.network.reading import live_prediction, run_live_network
from napari_wbc.segmentation.network.runtime import session
from napari_wbc.segmentation.refined import with_view_reasons
from napari_wbc.segmentation.shapes import Gray
from napari_wbc.segmentation.survey.glass import GLASS_LEVEL
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import RGB, Cell, Model, Prediction

INPUT_PX = 112
LIMITS = Limits(min_confidence=0.7, max_blast=0.04, max_smudge=0.08)

# The crop's rim holds only neighbours, so the middle is enlarged to the input's size.
_MARGIN_PX = 8
# The glass in a crop is brightened by at most this factor: a crowded crop may show none.
_MAX_GAIN = 1.6
# A prediction less confident than this is averaged over four quarter turns.
_CLEAR = 0.93
# The live network's weight in the geometric mean of the two networks' probabilities.
_LIVE_WEIGHT = 0.4
# What the live network finds less likely than this to be a cell is not classified.
_HOPELESS = 0.03

# By the crop's id, for as long as the crop lives, so that a profile need not read it again.
_embeddings: dict[int, Gray] = {}


def classify(cell: Cell) -> Cell:
    """The cell with the classifier's prediction. One that has it, or has no crop, is unchanged."""
    if cell.crop is None or cell.prediction(Model.CLASSIFIER):
        return cell
    if (live := cell.prediction(Model.LIVE)) is None:  # From a record that kept no predictions.
        live = live_prediction(run_live_network(cell.crop)[1])
        cell = with_view_reasons(cell).with_prediction(live)
    assert cell.crop is not None
    return cell.with_prediction(second_opinion(cell.crop, live))


def awaits_classifier(cell: Cell) -> bool:
    """Whether the cell has only the live network's prediction, and may be a cell."""
    return (
        bool(cell.predictions)
        and cell.predictions[-1].model is Model.LIVE
        and (not _is_hopeless(cell.predictions[-1]))
    )


def second_opinion(crop: RGB, live: Prediction) -> Prediction:
    """The classifier's prediction, or the live network's own for what is plainly no cell."""
    return live if _is_hopeless(live) else prediction_from(embed(crop), live)


def prediction_from(embedding: Gray, live: Prediction) -> Prediction:
    head = shipped_head(Model.CLASSIFIER)
    probabilities = combine(head.probabilities(embedding), probabilities_of(live))
    return predict(Model.CLASSIFIER, probabilities, LIMITS, familiar=head.is_familiar(embedding))


def combine(classifier: Gray, live: Gray) -> Gray:
    """Both networks' probabilities in one.

    The classifier alone says how likely a blast or a smudge cell is, since it knows those better
    in a strange laboratory. The rest is shared out by both, whose errors differ.
    """
    both = classifier ** (1 - _LIVE_WEIGHT) * live**_LIVE_WEIGHT + np.float32(1e-12)
    abnormal = classifier[..., [BLAST, SMUDGE]]
    both[..., [BLAST, SMUDGE]] = 0
    both *= (1 - abnormal.sum(axis=-1, keepdims=True)) / both.sum(axis=-1, keepdims=True)
    both[..., [BLAST, SMUDGE]] = abnormal
    return np.asarray(both.clip(0, 1), np.float32)


def embed(crop: RGB) -> Gray:
    """The classifier's features of a crop."""
    if (embedding := _embeddings.get(id(crop))) is None:
        image = classifier_input(crop)
        embedding = _run(image)
        if shipped_head(Model.CLASSIFIER).probabilities(embedding).max() < _CLEAR:
            turned = in_parallel(_run, [np.rot90(image, turns, (1, 2)) for turns in (1, 2, 3)])
            embedding = np.mean([embedding, *turned], axis=0)
        _embeddings[id(crop)] = embedding
        weakref.finalize(crop, _embeddings.pop, id(crop), None)
    return embedding


def classifier_input(crop: RGB) -> Gray:
    """The light in the middle of a crop, as a share of its own glass's, with channels first."""
    # Past the frame's edge a crop is filled with exactly this level, which is not its glass.
    is_filling = cv2.inRange(crop, (GLASS_LEVEL,) * 3, (GLASS_LEVEL,) * 3) > 0
    pixels = crop[::2, ::2][~is_filling[::2, ::2]]
    glass = np.full(3, GLASS_LEVEL, np.float32)
    if len(pixels):
        brightest = np.argsort(pixels.sum(axis=1), kind="stable")[len(pixels) * 9 // 10 :]
        glass = np.maximum(np.median(pixels[brightest], axis=0), glass / _MAX_GAIN, dtype="f4")
    light = np.minimum(crop / glass, 1.1)
    light[is_filling] = 1
    middle = light[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
    enlarged = cv2.resize(middle, (INPUT_PX, INPUT_PX), interpolation=cv2.INTER_CUBIC)
    return np.asarray(enlarged.transpose(2, 0, 1), np.float32)


def _run(image: Gray) -> Gray:
    # One image at a time: 8-bit products are scaled for each batch, so company would change it.
    (embeddings,) = session("classifier.onnx").run(None, {"crops": image[None].copy()})
    return np.asarray(embeddings[0])


def _is_hopeless(live: Prediction) -> bool:
    return bool(probabilities_of(live)[: len(TYPES)].sum() < _HOPELESS)
