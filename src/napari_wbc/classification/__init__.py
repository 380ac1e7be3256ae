"""Crop in, prediction out: the classifier, a laboratory's corrections, and a slide's blasts."""

from napari_wbc.classification.api import examine, measure

__all__ = ["examine", "measure"]
