"""The classifier: a fine-tuned DINOv2 that types one cell from the live network's crop."""

import weakref

import cv2
import numpy as np

from napari_wbc.segmentation.network.head import (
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
LIMITS = Limits(min_confidence=0.85, max_blast=0.022, max_smudge=0.08)

# The crop's rim holds only neighbours, so the middle is enlarged to the input's size.
_MARGIN_PX = 8
# The glass in a crop is brightened by at most this factor: a crowded crop may show none.
_MAX_GAIN = 1.6
# A prediction less confident than this is averaged over more views: each a turn in degrees, a zoom
# and whether it is mirrored. The zooms forgive a wrong scale, the commonest fault of a crop.
_CLEAR, _OTHER_VIEWS = 0.97, ((90, 1.0, True), (135, 0.88, False), (225, 1.12, True))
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
    """The geometric mean of both networks' probabilities. Their errors differ."""
    both = np.sqrt(classifier) * np.sqrt(live) + np.float32(1e-12)
    return np.asarray(both / both.sum(axis=-1, keepdims=True))


def embed(crop: RGB) -> Gray:
    """The classifier's features of a crop."""
    if (embedding := _embeddings.get(id(crop))) is None:
        embedding = _run(crop)
        if shipped_head(Model.CLASSIFIER).probabilities(embedding).max() < _CLEAR:
            others = in_parallel(lambda view: _run(_transformed(crop, *view)), _OTHER_VIEWS)
            embedding = np.mean([embedding, *others], axis=0)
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


def _run(crop: RGB) -> Gray:
    image = np.ascontiguousarray(classifier_input(crop)[None])
    (embeddings,) = session("classifier.onnx").run(None, {"crops": image})
    return np.asarray(embeddings[0])


def _transformed(crop: RGB, degrees: float, zoom: float, mirrored: bool) -> RGB:
    turn = cv2.getRotationMatrix2D(((len(crop) - 1) / 2,) * 2, degrees, zoom)
    turned = cv2.warpAffine(
        crop, turn, crop.shape[:2], flags=cv2.INTER_CUBIC, borderValue=(GLASS_LEVEL,) * 3
    )
    return np.asarray(cv2.flip(turned, 1) if mirrored else turned, np.uint8)


def _is_hopeless(live: Prediction) -> bool:
    return bool(probabilities_of(live)[: len(TYPES)].sum() < _HOPELESS)
