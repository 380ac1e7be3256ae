"""The values that every part of the package passes round."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

RGB: TypeAlias = NDArray[np.uint8]
"""An image of shape (rows, cols, 3)."""

Labels: TypeAlias = NDArray[np.uint16] | NDArray[np.uint32]
"""One id for each object, 0 elsewhere; uint32 only past 65,535 ids."""


class Method(StrEnum):
    """The ways to segment a field."""

    REFINED = "refined"
    KMEANS = "kmeans"
    ZHANG2014 = "zhang2014"
    LIN2018 = "lin2018"


DEFAULT_METHOD = Method.REFINED


class CellType(StrEnum):
    """The nucleated cells of a blood smear."""

    NEUTROPHIL = "neutrophil"
    LYMPHOCYTE = "lymphocyte"
    MONOCYTE = "monocyte"
    EOSINOPHIL = "eosinophil"
    BASOPHIL = "basophil"
    IMMATURE_GRANULOCYTE = "immature_granulocyte"
    BLAST = "blast"
    NRBC = "nrbc"
    REACTIVE_LYMPHOCYTE = "reactive_lymphocyte"
    SMUDGE = "smudge"
    UNKNOWN = "unknown"


NORMAL_TYPES = (
    CellType.NEUTROPHIL,
    CellType.LYMPHOCYTE,
    CellType.MONOCYTE,
    CellType.EOSINOPHIL,
    CellType.BASOPHIL,
)
"""The white cells of healthy blood. The shipped networks' first outputs are in this order."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of the slide, with what is known about how it was taken."""

    rgb: RGB
    pixel_size_um: float | None = None
    stage_position_um: tuple[float, float] | None = None
    """(x, y), where a motorised stage reports it."""
    time_s: float | None = None
    """From a camera, `time.perf_counter()` on arrival; from a video, seconds into it."""


@dataclass(frozen=True)
class Cell:
    """One nucleated cell and its measurements. Sizes in µm are None where the scale is unknown."""

    label: int
    """Its id in both the nucleus and the cytoplasm image."""
    centroid: tuple[float, float]
    """(row, col) in pixels."""
    bbox: tuple[int, int, int, int]
    """(first row, first col, last row + 1, last col + 1)."""
    area_px: int
    nucleus_area_px: int
    lobes: int
    cut_off: bool
    """True where the cell reaches the edge of the frame."""
    pixel_size_um: float | None = None
    cell_type: CellType = CellType.UNKNOWN
    confidence: float = 0.0
    unsure: bool = True
    """True where a person must look."""
    embedding: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """What the cell network made of `crop`, from which the type is computed."""
    crop: RGB | None = field(default=None, compare=False, repr=False)
    """What the cell network saw."""
    blur: float | None = field(default=None, compare=False, repr=False)
    """The σ of its blur, in red-cell diameters."""

    @property
    def cytoplasm_area_px(self) -> int:
        return self.area_px - self.nucleus_area_px

    @property
    def nucleus_to_cell_ratio(self) -> float:
        return self.nucleus_area_px / self.area_px

    @property
    def area_um2(self) -> float | None:
        return self._in_um2(self.area_px)

    @property
    def nucleus_area_um2(self) -> float | None:
        return self._in_um2(self.nucleus_area_px)

    @property
    def cytoplasm_area_um2(self) -> float | None:
        return self._in_um2(self.cytoplasm_area_px)

    def _in_um2(self, area_px: int) -> float | None:
        return None if self.pixel_size_um is None else area_px * self.pixel_size_um**2


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Three label images of the frame's shape, which never overlap, and the cells in them."""

    nucleus: Labels
    cytoplasm: Labels
    rbc: Labels
    cells: tuple[Cell, ...] = ()
    rbc_count: int = 0
    """The red cells' ids run from 1 to this."""
    rbc_diameter_px: float | None = None
    """The scale that every size was derived from."""
    pixel_size_um: float | None = None
    """The given pixel size, unless the red cells contradict it."""
    reason: str | None = None
    """One sentence on why the layers are empty: a blank field, no smear, cells too small."""
    warning: str | None = None
    """One sentence on a pixel size that the red cells contradict."""
    rejected: tuple[Cell, ...] = ()
    """Objects of a white cell's size that the cell network turned away; they are in no layer."""
    hidden: NDArray[np.uint8] | None = None
    """A small image that spans the frame, above 0 on a dark rim or plain margin; None if none."""


@dataclass(frozen=True, eq=False)
class Step:
    """An intermediate image of a method. It spans the whole frame, perhaps in fewer pixels."""

    name: str
    image: NDArray[np.generic]
    """RGB uint8, a grey image, or integer labels."""
    is_labels: bool = False
