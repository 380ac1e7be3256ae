"""Run the cell network on one crop."""

from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np

from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.cells.outlines import Outline
from napari_wbc.segmentation.network.clumps import is_ragged_and_mottled, lacks_cytoplasm
from napari_wbc.segmentation.network.crops import CROP_PX, CROP_RBC_PX, Crop, network_input
from napari_wbc.segmentation.network.runtime import WEIGHTS, session
from napari_wbc.segmentation.network.typing_layer import TYPES, Call, TypingLayer
from napari_wbc.segmentation.shapes import Gray, as_mask
from napari_wbc.segmentation.sharpness import blur_px
from napari_wbc.segmentation.threads import in_parallel
from napari_wbc.types import RGB, CellType

# A call less confident than this, or with this hint of a blast, is worth three mirrored looks.
_CLEAR, _BLAST_HINT = 0.9, 0.005
_MIRRORS = np.s_[:, ::-1], np.s_[:, :, ::-1], np.s_[:, ::-1, ::-1]


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network makes of the object in the middle of a crop."""

    outline: Outline
    crop: RGB
    embedding: Gray
    call: Call
    blur: float
    """Its σ, in red-cell diameters."""
    overflows: bool
    """Whether the outline runs into the crop's edge."""


def read_crop(crop: Crop) -> Reading:
    image = network_input(crop.shown).transpose(2, 0, 1)
    masks, embedding = _run(image)
    chances = typing_layer().probabilities(embedding)
    # The network is too sure that what the frame's edge leaves of a cell is none.
    whole = not _reaches_edge(masks[1][crop.inside])
    clearest = max(chances[: len(TYPES)].max(), whole * chances[len(TYPES) :].sum())
    if clearest < _CLEAR or _BLAST_HINT < chances[TYPES.index(CellType.BLAST)] < 0.5:
        views = [(masks, embedding), *in_parallel(partial(_run_mirrored, image), _MIRRORS)]
        masks, embedding = (np.mean(parts, axis=0) for parts in zip(*views, strict=True))
    if crop.hidden is not None:
        masks[1][crop.hidden > 0] = -1
    body = _middle_part(as_mask(masks[1] > 0))
    near = shapes.morph(body, cv2.MORPH_DILATE, 3)
    cell = np.where(body, np.maximum(masks[1], 0.1), np.minimum(masks[1], -0.1 - 5 * (near == 0)))
    outline = Outline(crop.window, masks[0][crop.inside], cell[crop.inside].astype(np.float32))
    # Past the frame's edge the crop has a sharp edge of its own making.
    green = crop.rgb[..., 1][crop.inside].astype(np.float32)
    blur = blur_px(green, near[crop.inside]) / CROP_RBC_PX
    overflows = bool(np.count_nonzero(body) > np.count_nonzero(body[2:-2, 2:-2]))
    call = typing_layer().call(embedding)
    if call.cell_type is CellType.NEUTROPHIL and lacks_cytoplasm(
        body, nucleus := body & (masks[0] > 0)
    ):
        unfamiliar = typing_layer().distances(embedding) > typing_layer().max_distance
        is_clump = unfamiliar and is_ragged_and_mottled(crop.rgb, body, nucleus)
        call = replace(call, nucleated=call.nucleated and not is_clump, unsure=True)
    return Reading(outline, crop.rgb, embedding, call, blur, overflows)


def _reaches_edge(cell: Gray) -> bool:
    return bool(np.count_nonzero(cell > 0) > np.count_nonzero(cell[1:-1, 1:-1] > 0))


def _run(image: Gray) -> tuple[Gray, Gray]:
    """Logits of nucleus and cell, and the embedding."""
    masks, embeddings = session("cells.onnx").run(
        None, {"crops": np.ascontiguousarray(image[None])}
    )
    return masks[0], embeddings[0]


def _run_mirrored(image: Gray, mirror: tuple[slice, ...]) -> tuple[Gray, Gray]:
    masks, embedding = _run(image[mirror])
    return masks[mirror], embedding


@cache
def typing_layer() -> TypingLayer:
    return TypingLayer.load(WEIGHTS / "typing.npz")


def _middle_part(cell: shapes.Mask) -> shapes.Mask:
    """The part with most of itself near the middle of the crop, without holes."""
    ids, count = shapes.components(cell)
    middle = ids[CROP_PX // 4 : -CROP_PX // 4, CROP_PX // 4 : -CROP_PX // 4]
    votes = shapes.areas(middle.copy(), count)
    return shapes.fill_holes(as_mask(ids == votes.argmax())) if votes.any() else np.zeros_like(cell)
