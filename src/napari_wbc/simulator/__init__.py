"""A rendered blood smear whose truth is known: arrays only."""

from napari_wbc.simulator.bloods import BLOODS, DEFAULT_BLOOD, NORMAL_SHARES
from napari_wbc.simulator.debris import Debris, DebrisKind
from napari_wbc.simulator.film import Film
from napari_wbc.simulator.layout import WhiteCell
from napari_wbc.simulator.slide import Slide, Truth
from napari_wbc.simulator.stains import DEFAULT_STAIN, STAINS

__all__ = [
    "BLOODS",
    "DEFAULT_BLOOD",
    "DEFAULT_STAIN",
    "NORMAL_SHARES",
    "STAINS",
    "Debris",
    "DebrisKind",
    "Film",
    "Slide",
    "Truth",
    "WhiteCell",
]
