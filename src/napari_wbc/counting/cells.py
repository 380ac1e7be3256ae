"""A cell of a count: how it looked, what the machine called it, and what a person decided."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_wbc.counting.places import Link
from napari_wbc.encoding import decode, jpeg, png
from napari_wbc.types import RGB, Cell, CellType, UnsureReason

VIEW_PX, VIEW_RBC_PX = 192, 60
"""The side of every cell's picture, and a red cell's diameter in it."""

# No loss that an eye can see.
_PICTURE_QUALITY = 95


@dataclass(frozen=True)
class FieldOfView:
    """The frame that a cell was counted from, without its pixels."""

    id: int
    place: Link
    rbc_diameter_px: float
    pixel_size_um: float | None = None
    stage_position_um: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class View:
    """A cell's sharpest whole view."""

    cell: Cell
    """As measured in its field, with the machine's call."""
    field: FieldOfView
    picture_jpeg: bytes
    mask_png: bytes
    """Both are compressed, or a long count would fill the memory."""

    @classmethod
    def of(cls, cell: Cell, field: FieldOfView, picture: RGB, mask: NDArray[np.uint8]) -> Self:
        return cls(cell, field, jpeg(picture, _PICTURE_QUALITY), png(mask))

    @property
    def picture(self) -> RGB:
        return decode(self.picture_jpeg)

    @property
    def mask(self) -> NDArray[np.uint8]:
        """Of the picture's size: 0 other, 1 cytoplasm, 2 nucleus."""
        return decode(self.mask_png)


@dataclass(frozen=True, eq=False)
class CountedCell:
    """One physical cell. A person's word, where there is one, outranks the machine's."""

    id: int
    view: View | None
    """None for a cell tallied by hand."""
    nucleated: bool = True
    """False for what the network turned away."""
    person_type: str | None = None
    """A `CellType`, or a row that the laboratory added."""
    kept: bool | None = None
    """True where a person restored, added or typed it, False where they deleted it."""

    @property
    def counted(self) -> bool:
        return self.nucleated if self.kept is None else self.kept

    @property
    def machine_type(self) -> CellType | None:
        return self.view.cell.cell_type if self.view else None

    @property
    def cell_type(self) -> str:
        """A `CellType`, unless a person chose one of the laboratory's own rows."""
        return self.person_type or self.machine_type or CellType.UNKNOWN

    @property
    def confidence(self) -> float:
        """In the machine's call."""
        return self.view.cell.confidence if self.view else 0.0

    @property
    def unsure(self) -> bool:
        """True until a person types a cell that the machine doubted."""
        return self.person_type is None and (self.view is None or self.view.cell.unsure)

    @property
    def unsure_reasons(self) -> tuple[UnsureReason, ...]:
        """Why it is unsure, with the most important first."""
        return self.view.cell.unsure_reasons if self.view and self.unsure else ()
