"""What is known about a count besides its cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from importlib.metadata import version

from napari_wbc.segmentation.network.version import model_version
from napari_wbc.types import CellType

MAX_WBC_PER_NL = 1500
"""Beyond any leukaemia. A larger figure was meant for each µL."""

UNSURE = "unsure"
"""The row of the cells that wait for a person."""

LABELS: Mapping[str, str] = {
    CellType.NEUTROPHIL: "Neutrophils",
    CellType.LYMPHOCYTE: "Lymphocytes",
    CellType.MONOCYTE: "Monocytes",
    CellType.EOSINOPHIL: "Eosinophils",
    CellType.BASOPHIL: "Basophils",
    CellType.IMMATURE_GRANULOCYTE: "Immature granulocytes",
    CellType.BLAST: "Blasts",
    CellType.REACTIVE_LYMPHOCYTE: "Reactive lymphocytes",
    CellType.NRBC: "Nucleated red cells",
    CellType.SMUDGE: "Smudge cells",
    CellType.UNKNOWN: "Unknown",
    UNSURE: "Unsure",
}
"""The rows that every laboratory has, in the order of a report."""


class Refusal(StrEnum):
    """Why nothing was counted from a field."""

    BLURRED = "blurred"
    BLANK = "blank"
    """Or black, saturated, or no smear at all."""
    THICK = "thick"
    LOW_POWER = "low_power"
    """The cells are too small to type."""


@dataclass(frozen=True)
class Gap:
    """A time in which slide passed, or may have passed, uncounted."""

    at: datetime
    duration_s: float
    cause: str
    """One sentence."""


@dataclass(frozen=True)
class Omission:
    """A file that was not read, or not to its end."""

    file: str
    """Its path within the slide's folder."""
    cause: str
    """One sentence."""
    missing: bool
    """True where the count may lack cells for it; False for what is no part of the count."""


@dataclass(frozen=True)
class Interval:
    """A reference interval, in per cent of the white cells."""

    row: str
    low: float
    high: float

    def __post_init__(self) -> None:
        if not 0 <= self.low <= self.high <= 100:
            raise ValueError(
                f"The reference interval of {LABELS.get(self.row, self.row)} is"
                f" {self.low:g}–{self.high:g}, but must rise, between 0 and 100%."
            )


@dataclass(frozen=True)
class Conventions:
    """How a laboratory counts and reports. A count keeps its own copy."""

    own_rows: tuple[str, ...] = ()
    """Kinds of white cell that the laboratory adds."""
    smudge_as_lymphocyte: bool = False
    reference_name: str = "Adult (one published set)"
    reference: tuple[Interval, ...] = (
        Interval(CellType.NEUTROPHIL, 43, 72),
        Interval(CellType.LYMPHOCYTE, 18, 43),
        Interval(CellType.MONOCYTE, 4, 12),
        Interval(CellType.EOSINOPHIL, 0, 8),
        Interval(CellType.BASOPHIL, 0, 2),
    )

    def __post_init__(self) -> None:
        taken = {name.casefold().removesuffix("s") for pair in LABELS.items() for name in pair}
        for row in self.own_rows:
            if not (name := row.strip().casefold().removesuffix("s")):
                raise ValueError("A row needs a name.")
            if name in taken:
                raise ValueError(f"There is already a row called {row}.")
            taken.add(name)


@dataclass(frozen=True)
class Signature:
    name: str
    at: datetime


@dataclass(frozen=True)
class Details:
    name: str = ""
    target: int | None = None
    """White cells. None counts whatever comes."""
    started: datetime = field(default_factory=lambda: datetime.now().astimezone())
    by_hand: bool = False
    simulated: bool = False
    conventions: Conventions = field(default_factory=Conventions)
    comments: str = ""
    wbc_per_nl: float | None = None
    """The analyser's white-cell count, in 10⁹/L."""
    wbc_includes_nrbc: bool = False
    optics: str = ""
    """The source, camera and objectives, in words."""
    method: str = ""
    profile: str = ""
    software_version: str = field(default_factory=lambda: version("napari-wbc"))
    model_version: str = field(default_factory=model_version)
    thick_allowed: bool = False
    """Whether the thickness limit was ever overridden."""
    refused: tuple[tuple[Refusal, int], ...] = ()
    """How many fields were refused, for each reason."""
    gaps: tuple[Gap, ...] = ()
    signature: Signature | None = None
    omissions: tuple[Omission, ...] = ()
    unfinished: bool = False
    """True while files are being counted, and for good if that is interrupted."""

    def __post_init__(self) -> None:
        if self.target is not None and self.target < 1:
            raise ValueError(f"The target is {self.target}, but must be at least one cell.")
        if self.wbc_per_nl is not None and not 0 <= self.wbc_per_nl <= MAX_WBC_PER_NL:
            raise ValueError(
                f"The white-cell count is {self.wbc_per_nl:g}, but must be in 10⁹/L,"
                f" from 0 to {MAX_WBC_PER_NL}."
            )
