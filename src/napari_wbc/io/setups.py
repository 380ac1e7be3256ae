"""What is remembered about each microscope, one folder for each."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from napari_wbc.io.atomic import replacing
from napari_wbc.io.folders import config_folder
from napari_wbc.io.names import safe_stem
from napari_wbc.io.values import from_plain, to_json

FORMAT_VERSION = 1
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


class SetupStore:
    """The set-up of the microscope called `name`, which `identity` tells from any namesake."""

    def __init__(self, name: str, identity: str) -> None:
        digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
        self.folder = config_folder() / "microscopes" / f"{safe_stem(name)}-{digest}"

    def load(self) -> tuple[Setup, dict[str, FlatField]]:
        """The set-up and its flat fields. ValueError for files that cannot be understood."""
        try:
            stored = json.loads((self.folder / "setup.json").read_bytes())
            if stored["format"] > FORMAT_VERSION:
                raise ValueError("a newer napari-wbc wrote it")
        except (FileNotFoundError, NotADirectoryError):
            return Setup(), {}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise self._unreadable(error) from None
        try:
            setup = from_plain(Setup, stored)
            flat = (c for c in setup.calibrations if c.flat_field)
            return setup, {c.flat_field: self._flat_field(c) for c in flat}
        except (OSError, ValueError, EOFError) as error:
            raise self._unreadable(error) from None

    def save(self, setup: Setup, flat_fields: Mapping[str, FlatField]) -> None:
        used = {self._path(c.flat_field): c.flat_field for c in setup.calibrations if c.flat_field}
        for path, name in used.items():
            if not path.exists():
                with replacing(path) as draft, draft.open("wb") as file:
                    np.save(file, flat_fields[name])
        with replacing(self.folder / "setup.json") as draft:
            draft.write_text(to_json({"format": FORMAT_VERSION, **vars(setup)}, indent=2))
        for path in set(self.folder.glob("flat-*.npy")) - set(used):
            path.unlink()

    def _flat_field(self, calibration: Calibration) -> FlatField:
        flat_field: FlatField = np.load(self._path(calibration.flat_field))
        if (flat_field.shape, flat_field.dtype) != ((*calibration.shape, 3), np.uint16):
            raise ValueError("a flat field has the wrong size")
        return flat_field

    def _path(self, flat_field: str) -> Path:
        return self.folder / f"flat-{safe_stem(flat_field)}.npy"

    def _unreadable(self, error: Exception) -> ValueError:
        return ValueError(
            f"The set-up in {self.folder} cannot be read ({error}); set this microscope up again."
        )
