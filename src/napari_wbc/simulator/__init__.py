"""A rendered blood smear whose truth is known: arrays only."""

from napari_wbc.simulator.layout import NORMAL_SHARES, WhiteCell
from napari_wbc.simulator.slide import Slide, Truth
from napari_wbc.simulator.stains import DEFAULT_STAIN, STAINS

__all__ = ["DEFAULT_STAIN", "NORMAL_SHARES", "STAINS", "Slide", "Truth", "WhiteCell"]
