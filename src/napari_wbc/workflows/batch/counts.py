"""What was found in one file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from napari_wbc.types import Segmentation


@dataclass(frozen=True)
class Counts:
    frames: int = 0
    red_cells: int = 0
    types: dict[str, int] = field(default_factory=dict)
    """The nucleated cells by their best guess, unsure or not."""
    unsure: int = 0
    notes: list[str] = field(default_factory=list)
    """The frames' reasons and warnings, each once."""
    incomplete: bool = False
    """True for a video that is cut short or damaged. The last note says so."""

    @property
    def white_cells(self) -> int:
        return sum(self.types.values())

    def plus(self, found: Segmentation) -> Self:
        types = Counter(self.types) + Counter(cell.cell_type.value for cell in found.cells)
        return type(self)(
            self.frames + 1,
            self.red_cells + found.rbc_count,
            dict(types),
            self.unsure + sum(bool(cell.unsure) for cell in found.cells),
            list(dict.fromkeys(filter(None, [*self.notes, found.reason, found.warning]))),
        )
