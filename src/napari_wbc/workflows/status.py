"""The sentences and figures that the user reads."""

from napari_wbc.microscope import MicroscopeError
from napari_wbc.microscope.errors import first_cause


def counts(white: int, red: int) -> str:
    return f"{white} white {_cells(white)}, {red:,} red {_cells(red)}"


def rates(camera_per_s: float, results_per_s: float) -> str:
    return f"Camera {camera_per_s:.0f} fps, analysed {results_per_s:.0f} fps"


def sentence(error: Exception) -> str:
    """Our own errors are sentences already. Any other is given in its own words, on one line."""
    if isinstance(error, MicroscopeError | ValueError | OSError):
        return " ".join(str(error).split())
    return f"That failed: {first_cause(error) or type(error).__name__}."


def _cells(count: int) -> str:
    return "cell" if count == 1 else "cells"
