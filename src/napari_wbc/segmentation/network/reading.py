"""Run the live network on one crop."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX, Crop, network_input
from napari_wbc.segmentation.network.head import TYPES, Limits, predict, shipped_head
from napari_wbc.segmentation.network.runtime import session
from napari_wbc.segmentation.shapes import Gray, as_mask
from napari_wbc.segmentation.sharpness import blur_px
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import RGB, Model, Prediction

LIMITS = Limits(min_confidence=0.85, max_blast=0.04, max_smudge=0.08)
"""Chosen, as the classifier's are, on laboratories that were left out of training."""

# A prediction less confident than this is averaged over four mirror images.
_CLEAR = 0.9
_MIRRORS = np.s_[:, ::-1], np.s_[:, :, ::-1], np.s_[:, ::-1, ::-1]


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network makes of the object in the middle of a crop."""

    outline: Outline
    crop: RGB
    embedding: Gray
    prediction: Prediction
    blur: float
    """Its σ, in red-cell diameters."""
    overflows: bool
    """Whether the outline runs into the crop's edge."""


def read_crop(crop: Crop) -> Reading:
    image = network_input(crop.shown).transpose(2, 0, 1)
    masks, embedding = _run(image)
    probabilities = shipped_head(Model.LIVE).probabilities(embedding)
    # The network is too sure that what the frame's edge leaves of a cell is none.
    whole = not _reaches_edge(masks[1][crop.inside])
    if max(probabilities[: len(TYPES)].max(), whole * probabilities[len(TYPES) :].sum()) < _CLEAR:
        views = [(masks, embedding), *in_parallel(partial(_run_mirrored, image), _MIRRORS)]
        masks, embedding = (np.mean(parts, axis=0) for parts in zip(*views, strict=True))
    if crop.hidden is not None:
        masks[1][crop.hidden > 0] = -1
    body = middle_part(as_mask(masks[1] > 0))
    near = shapes.morph(body, cv2.MORPH_DILATE, 3)
    cell = np.where(body, np.maximum(masks[1], 0.1), np.minimum(masks[1], -0.1 - 5 * (near == 0)))
    outline = Outline(crop.window, masks[0][crop.inside], cell[crop.inside].astype(np.float32))
    # Past the frame's edge the crop has a sharp edge of its own making.
    green = crop.rgb[..., 1][crop.inside].astype(np.float32)
    blur = blur_px(green, near[crop.inside]) / CROP_RBC_PX
    overflows = bool(np.count_nonzero(body) > np.count_nonzero(body[2:-2, 2:-2]))
    return Reading(outline, crop.rgb, embedding, live_prediction(embedding), blur, overflows)


def run_live_network(crop: RGB) -> tuple[Gray, Gray]:
    """The logits of nucleus and cell, and the embedding, from a single view of a crop."""
    return _run(network_input(crop).transpose(2, 0, 1))


def live_prediction(embedding: Gray) -> Prediction:
    head = shipped_head(Model.LIVE)
    familiar = head.is_familiar(embedding)
    return predict(Model.LIVE, head.probabilities(embedding), LIMITS, familiar=familiar)


def middle_part(cell: shapes.Mask) -> shapes.Mask:
    """The part with most of itself near the middle of the crop, without holes."""
    ids, count = shapes.components(cell)
    middle = ids[CROP_PX // 4 : -CROP_PX // 4, CROP_PX // 4 : -CROP_PX // 4]
    votes = shapes.areas(middle.copy(), count)
    return shapes.fill_holes(as_mask(ids == votes.argmax())) if votes.any() else np.zeros_like(cell)


def _reaches_edge(cell: Gray) -> bool:
    return bool(np.count_nonzero(cell > 0) > np.count_nonzero(cell[1:-1, 1:-1] > 0))


def _run(image: Gray) -> tuple[Gray, Gray]:
    masks, embeddings = session("live.onnx").run(None, {"crops": np.ascontiguousarray(image[None])})
    return masks[0], embeddings[0]


def _run_mirrored(image: Gray, mirror: tuple[slice, ...]) -> tuple[Gray, Gray]:
    masks, embedding = _run(image[mirror])
    return masks[mirror], embedding
