"""What is remembered about each microscope, one folder for each."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from napari_wbc.io.folders import config_folder
from napari_wbc.io.storage.atomic import replacing
from napari_wbc.io.storage.documents import Document
from napari_wbc.io.storage.names import distinct_stem, safe_stem

PIXEL_SIZE_RANGE_UM = (0.005, 20.0)
"""From a small sensor behind 100x and a 2x relay, to a binned one behind 2x."""

FlatField: TypeAlias = NDArray[np.uint16]
"""For each pixel and colour of a frame, the gain that makes bare glass even and white."""


class Colors(StrEnum):
    """How to read the camera's pixels. A Bayer pattern names its top left square, row by row."""

    RGB = "RGB"
    BGR = "BGR"
    RGGB = "RGGB"
    GRBG = "GRBG"
    GBRG = "GBRG"
    BGGR = "BGGR"


BAYER_PATTERNS = (Colors.RGGB, Colors.GRBG, Colors.GBRG, Colors.BGGR)


@dataclass(frozen=True)
class Calibration:
    """For one objective and one size of frame: binning or another resolution voids it."""

    objective: str
    shape: tuple[int, int]
    pixel_size_um: float | None = None
    flat_field: str = ""
    """The name under which it is stored; empty for none."""
    colors: Colors = Colors.RGB
    """How the pixels were read for the flat field, whose gains fit no other order."""

    def __post_init__(self) -> None:
        least, most = PIXEL_SIZE_RANGE_UM
        if self.pixel_size_um is not None and not least <= self.pixel_size_um <= most:
            raise ValueError(
                f"A pixel size must be from {least:g} to {most:g} µm, not {self.pixel_size_um:.3g}."
            )


@dataclass(frozen=True)
class Setup:
    colors: Colors = Colors.RGB
    objective: str = ""
    """The one that the user last said was in place."""
    exposures_ms: Mapping[str, float] = field(default_factory=dict)
    """For each objective."""
    calibrations: tuple[Calibration, ...] = ()
    orientation: tuple[tuple[float, float], tuple[float, float]] | None = None
    """The stage's (x, y) for a step of 1 to the right in the picture, and for one down."""
    scale_bar: bool = True

    def calibration(self, objective: str, shape: tuple[int, int]) -> Calibration:
        found = (c for c in self.calibrations if (c.objective, c.shape) == (objective, shape))
        return next(found, Calibration(objective, shape))

    def calibrated(self, new: Calibration) -> Self:
        old = self.calibration(new.objective, new.shape)
        return replace(self, calibrations=(*(c for c in self.calibrations if c != old), new))

    def pixel_size_um(self, objective: str, shape: tuple[int, int]) -> float | None:
        """The objective's own, or else what follows from the one nearest in magnification."""
        if own := self.calibration(objective, shape).pixel_size_um:
            return own
        if not (power := magnification(objective)):
            return None
        derived = [
            (abs(math.log(other / power)), c.pixel_size_um * other / power)
            for c in self.calibrations
            if c.shape == shape and c.pixel_size_um and (other := magnification(c.objective))
        ]
        return min(derived)[1] if derived else None


def magnification(objective: str) -> float | None:
    """The figure in an objective's name.

    >>> magnification("3-UPlanFLN 100X/1.30 Oil"), magnification("Position-2")
    (100.0, None)
    """
    found = re.search(r"(\d+(?:\.\d+)?) ?[x×]", objective, re.IGNORECASE)
    return float(found[1]) or None if found else None


_DOCUMENT = Document(Setup, version=1)


class SetupStore:
    """The set-up of the microscope called `name`, which `identity` tells from any namesake."""

    def __init__(self, name: str, identity: str) -> None:
        self.folder = config_folder() / "microscopes" / distinct_stem(name, identity)

    def load(self) -> tuple[Setup, dict[str, FlatField]]:
        """The set-up, and those of its flat fields that are whole. ValueError for a bad set-up."""
        setup, flat_fields = _DOCUMENT.load(self.folder / "setup.json") or Setup(), {}
        for calibration in (c for c in setup.calibrations if c.flat_field):
            with suppress(OSError, ValueError, EOFError):
                flat_field = np.load(self._path(calibration.flat_field))
                if (flat_field.shape, flat_field.dtype) == ((*calibration.shape, 3), np.uint16):
                    flat_fields[calibration.flat_field] = flat_field
        return setup, flat_fields

    def save(self, setup: Setup, flat_fields: Mapping[str, FlatField]) -> None:
        used = {self._path(c.flat_field): c.flat_field for c in setup.calibrations if c.flat_field}
        for path, name in used.items():
            if name in flat_fields and not path.exists():
                with replacing(path) as draft, draft.open("wb") as file:
                    np.save(file, flat_fields[name])
        _DOCUMENT.save(self.folder / "setup.json", setup)
        for path in set(self.folder.glob("flat-*.npy")) - set(used):
            path.unlink()

    def _path(self, flat_field: str) -> Path:
        return self.folder / f"flat-{safe_stem(flat_field)}.npy"
