"""Run the cell network on one crop."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.crops import CROP_PX, CROP_RBC_PX, Crop, network_input
from napari_wbc.segmentation.outlines import Outline
from napari_wbc.segmentation.runtime import WEIGHTS, session
from napari_wbc.segmentation.shapes import Gray, as_mask
from napari_wbc.segmentation.sharpness import blur_px
from napari_wbc.segmentation.typing_layer import Call, TypingLayer
from napari_wbc.types import RGB

# A call less confident than this is worth the time of three more views.
_CLEAR = 0.93
# Past this blur, in red-cell diameters, granules and chromatin are lost.
_MAX_BLUR = 0.07


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network makes of the object in the middle of a crop."""

    outline: Outline
    embedding: Gray
    call: Call
    blurred: bool


def read_crop(crop: Crop) -> Reading:
    masks, embedding = embed(crop.rgb, views=1)
    if np.max(typing_layer().probabilities(embedding)) < _CLEAR:
        masks, embedding = embed(crop.rgb, views=4)
    body = _middle_part(as_mask(masks[1] > 0))
    near = shapes.morph(body, cv2.MORPH_DILATE, 3)
    cell = np.where(body, np.maximum(masks[1], 0.1), np.minimum(masks[1], -0.1 - 5 * (near == 0)))
    outline = Outline(crop.window, masks[0][crop.inside], cell[crop.inside].astype(np.float32))
    # Past the frame's edge the crop has a sharp edge of its own making.
    green = crop.rgb[..., 1][crop.inside].astype(np.float32)
    blurred = blur_px(green, near[crop.inside]) > _MAX_BLUR * CROP_RBC_PX
    return Reading(outline, embedding, typing_layer().call(embedding), blurred)


def embed(rgb: RGB, views: int) -> tuple[Gray, Gray]:
    """Logits of nucleus and cell, and the embedding, averaged over quarter turns of a crop."""
    image = network_input(rgb).transpose(2, 0, 1)
    batch = np.array([np.rot90(image, turn, (1, 2)) for turn in range(views)])
    masks, embeddings = session("cells.onnx").run(None, {"crops": batch})
    upright = [np.rot90(mask, -turn, (1, 2)) for turn, mask in enumerate(masks)]
    return np.mean(upright, axis=0), embeddings.mean(axis=0)


@cache
def typing_layer() -> TypingLayer:
    return TypingLayer.load(WEIGHTS / "typing.npz")


def _middle_part(cell: shapes.Mask) -> shapes.Mask:
    """The part with most of itself near the middle of the crop, without holes."""
    ids, table = shapes.components(cell)
    middle = ids[CROP_PX // 4 : -CROP_PX // 4, CROP_PX // 4 : -CROP_PX // 4]
    votes = np.bincount(middle.ravel(), minlength=len(table))
    votes[0] = 0
    return shapes.fill_holes(as_mask(ids == votes.argmax())) if votes.any() else np.zeros_like(cell)
