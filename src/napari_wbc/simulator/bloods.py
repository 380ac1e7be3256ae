"""What a slide is made from: healthy blood, or blood with one of four common conditions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from napari_wbc.types import CellType

NORMAL_SHARES = {
    CellType.NEUTROPHIL: 0.58,
    CellType.LYMPHOCYTE: 0.30,
    CellType.MONOCYTE: 0.07,
    CellType.EOSINOPHIL: 0.04,
    CellType.BASOPHIL: 0.01,
}


@dataclass(frozen=True)
class Blood:
    """The numbers and looks of the cells in a monolayer. The defaults are healthy."""

    shares: Mapping[CellType, float] = field(default_factory=lambda: NORMAL_SHARES)
    white_cells_per_mm2: float = 170
    """Over ten times a real smear's, so that a field at 100× mostly holds one."""
    touching: float = 0.12
    """The chance that a white cell lies against the one placed before it."""
    red_cells_per_mm2: float = 8300
    """They cover a little over a third of the glass."""
    red_size: float = 1.0
    red_spread: float = 0.16
    """The most by which a red cell's width differs from the commonest, as a share of it."""
    red_stretch: float = 0.16
    """The most by which a red cell is drawn out."""
    pale: bool = False
    stack: float = 1.0
    """The mean number of red cells that stick together like coins."""
    platelets_per_red_cell: float = 1 / 18
    debris_per_mm2: float = 0.0

    @property
    def crowded(self) -> bool:
        return self.white_cells_per_mm2 > 1000


DEFAULT_BLOOD = "normal"

BLOODS = {
    DEFAULT_BLOOD: Blood(),
    # Iron deficiency: red cells of 6 µm, unequal, some like pencils, and more platelets.
    "anemia": Blood(
        red_cells_per_mm2=7500,
        red_size=0.8,
        red_spread=0.3,
        red_stretch=0.7,
        pale=True,
        platelets_per_red_cell=1 / 10,
    ),
    "rouleaux": Blood(stack=5.0),
    # One white cell in 50 fields of 127 × 95 µm, and about two pieces of debris in each.
    "leukopenia": Blood(white_cells_per_mm2=1.66, debris_per_mm2=170),
    # White cells cover nearly half of the glass; the marrow makes few red cells and platelets.
    "leukemia": Blood(
        shares={
            CellType.NEUTROPHIL: 0.22,
            CellType.LYMPHOCYTE: 0.30,
            CellType.MONOCYTE: 0.04,
            CellType.EOSINOPHIL: 0.02,
            CellType.BASOPHIL: 0.02,
            CellType.BLAST: 0.40,
        },
        white_cells_per_mm2=3400,
        touching=0.7,
        red_cells_per_mm2=2200,
        platelets_per_red_cell=1 / 40,
    ),
}
