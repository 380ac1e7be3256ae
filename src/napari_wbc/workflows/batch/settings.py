"""All that a batch's results depend on, besides their images."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from napari_wbc.classification import examine
from napari_wbc.io.exports import Format
from napari_wbc.segmentation import Template
from napari_wbc.segmentation.network.runtime import WEIGHTS
from napari_wbc.types import DEFAULT_METHOD, Frame, Method, Segmentation

DEFAULT_FORMATS = (Format.OME_TIFF, Format.CSV, Format.GEOJSON)
"""Not the overlay, which takes longer than all the rest of a field's work."""


@dataclass(frozen=True, eq=False)
class Settings:
    method: Method = DEFAULT_METHOD
    template: Template | None = None
    pixel_size_um: float | None = None
    """In place of the files' own."""
    formats: tuple[Format, ...] = DEFAULT_FORMATS

    def examine(self, frame: Frame) -> Segmentation:
        return examine(
            frame, method=self.method, template=self.template, pixel_size_um=self.pixel_size_um
        )

    def fingerprint(self) -> str:
        """The same wherever the same cells would be found."""
        template = self.template and _digest(
            self.template.means.tobytes() + self.template.deviations.tobytes()
        )
        return f"{_software()}, {self.method}, template {template}, {self.pixel_size_um} um"


@cache
def _software() -> str:
    weights = b"".join(path.read_bytes() for path in sorted(WEIGHTS.iterdir()))
    return f"napari-wbc {version('napari-wbc')}, weights {_digest(weights)}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
