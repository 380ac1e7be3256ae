"""What a profile knows of a cell: both networks' embeddings, and measures of shape and colour.

The networks were taught to ignore stain, so that they travel. Within one laboratory it tells much.
"""

import weakref
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_wbc.classification.classifier import embed, prediction_from
from napari_wbc.segmentation import shapes
from napari_wbc.segmentation.network.reading import live_prediction, middle_part, run_live_network
from napari_wbc.segmentation.network.version import model_version
from napari_wbc.segmentation.shapes import Gray, as_mask
from napari_wbc.segmentation.survey.glass import GLASS_LEVEL
from napari_wbc.types import RGB, Prediction

# Raised whenever a measure changes, so that stored crops are read again.
_MEASURES_VERSION = 2
# Each measure's standard deviation among one laboratory's cells.
_SHAPE_SPREAD = (0.29, 0.31, 0.14, 0.11, 0.4, 0.09)
_STAIN_SPREAD = (0.15, 0.06, 0.05, 0.29, 0.11, 0.07, 0.12, 0.11, 0.06, 0.3, 0.28)
_SHADES_SPREAD = (0.08, 0.14, 0.17, 0.09, 0.11, 0.09, 0.06, 0.07, 0.06, 0.04)
# Fewer pixels than this say nothing of a part, and the whole stands in for it.
_MIN_PART_PX = 20

_Part = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Features:
    embedding: Gray
    """The classifier's."""
    live_embedding: Gray
    measures: Gray
    """Each in standard deviations."""

    @cached_property
    def prediction(self) -> Prediction:
        """The classifier's."""
        return prediction_from(self.embedding, live_prediction(self.live_embedding))


# By the crop's id, for as long as the crop lives: a cell typed as it came is not read again.
_known: dict[int, Features] = {}


def features_version() -> str:
    """Features compare only where this is the same."""
    return f"{model_version()}.{_MEASURES_VERSION}"


def features_of(crop: RGB) -> Features:
    if (features := _known.get(id(crop))) is None:
        features = _known[id(crop)] = _read(crop)
        weakref.finalize(crop, _known.pop, id(crop), None)
    return features


def _read(crop: RGB) -> Features:
    masks, live_embedding = run_live_network(crop)
    cell = _or_else(middle_part(as_mask(masks[1] > 0)) > 0, np.ones(crop.shape[:2], bool))
    nucleus = _or_else(cell & (masks[0] > 0), cell)
    cytoplasm = _or_else(cell & ~nucleus, cell)
    # The offset keeps the darkest pixels' noise from counting for much.
    density = -np.log((crop.astype(np.float32) + 8) / (GLASS_LEVEL + 8))
    measures = (
        np.divide(_shape(cell, nucleus), _SHAPE_SPREAD),
        np.divide(_stain(density, nucleus, cytoplasm), _STAIN_SPREAD),
        np.divide(_shades(density[cell]), _SHADES_SPREAD),
    )
    return Features(embed(crop), live_embedding, np.concatenate(measures, dtype=np.float32))


def _or_else(part: _Part, whole: _Part) -> _Part:
    return part if np.count_nonzero(part) >= _MIN_PART_PX else whole


def _shape(cell: _Part, nucleus: _Part) -> list[float]:
    """Sizes, and the nucleus's share, solidity, raggedness and thickness."""
    cell_px, nucleus_px = np.count_nonzero(cell), np.count_nonzero(nucleus)
    edges, _ = cv2.findContours(as_mask(nucleus), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    hull_px = cv2.contourArea(cv2.convexHull(np.vstack(edges))) + 1
    perimeter_px = sum(cv2.arcLength(edge, closed=True) for edge in edges)
    return [
        np.log(cell_px),
        np.log(nucleus_px),
        nucleus_px / cell_px,
        nucleus_px / hull_px,
        np.log(perimeter_px**2 / nucleus_px + 1),
        shapes.depth(as_mask(nucleus)).max() / np.sqrt(cell_px),
    ]


def _stain(density: Gray, nucleus: _Part, cytoplasm: _Part) -> list[float]:
    """Each part's strength and hue, the one against the other, and each part's grain."""
    dark, pale = np.median(density[nucleus], axis=0), np.median(density[cytoplasm], axis=0)
    dark_green, pale_green = abs(dark[1]) + 0.05, abs(pale[1]) + 0.1
    dark_hue, pale_hue = dark[::2] / dark_green, pale[::2] / pale_green
    detail = density[..., 1] - shapes.blur(density[..., 1], 2)
    grain = [np.log(detail[part].std() / dark_green + 0.01) for part in (nucleus, cytoplasm)]
    contrast = pale_green / dark_green, *(pale_hue - dark_hue)
    return [np.log(dark_green), *dark_hue, np.log(pale_green), *pale_hue, *contrast, *grain]


def _shades(pixels: Gray) -> list[float]:
    """Strength and hue of the cell's fifths from palest to darkest, which need no nucleus."""
    fifths = np.array_split(pixels[np.argsort(pixels[:, 1])], 5)
    red, green, blue = np.array([fifth.mean(axis=0) for fifth in fifths]).T
    green = abs(green) + 0.1
    return [*(green[:-1] / green[-1]), *(red / green)[::2], *(blue / green)[::2]]
