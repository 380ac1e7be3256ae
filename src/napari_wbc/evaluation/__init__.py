"""Scoring against labelled images, by the metrics of Zhang et al. 2014.

evaluation = evaluate(read_labeled("my-smears"), examine)
print(evaluation.dice("nucleus"), evaluation.white_cells.recall, evaluation.accuracy)
"""

from napari_wbc.evaluation.dataset import LabeledImage, read_labeled
from napari_wbc.evaluation.figures import Evaluation, evaluate
from napari_wbc.evaluation.metrics import Mean, Share, dice
from napari_wbc.evaluation.scoring import ImageScore, Part, Segmenter
from napari_wbc.types import NORMAL_TYPES

__all__ = [
    "NORMAL_TYPES",
    "Evaluation",
    "ImageScore",
    "LabeledImage",
    "Mean",
    "Part",
    "Segmenter",
    "Share",
    "dice",
    "evaluate",
    "read_labeled",
]
