"""What is known about a count besides its cells."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from napari_wbc.types import CellType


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
class Interval:
    """A reference interval, in per cent of the white cells."""

    row: str
    low: float
    high: float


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
    software_version: str = ""
    model_version: str = ""
    thick_allowed: bool = False
    """Whether the thickness limit was ever overridden."""
    refused: tuple[tuple[Refusal, int], ...] = ()
    """How many fields were refused, for each reason."""
    gaps: tuple[Gap, ...] = ()
    signature: Signature | None = None
