"""What the counter makes of one frame."""

from dataclasses import dataclass

from napari_wbc.counting.details import Refusal


@dataclass(frozen=True)
class Mark:
    """Where a cell of the count lies in this frame."""

    cell_id: int
    centroid: tuple[float, float]
    radius_px: float


@dataclass(frozen=True)
class Observation:
    refusal: Refusal | None = None
    message: str = ""
    """One sentence on why nothing is being counted; empty while all is well."""
    blur: float | None = None
    """As a share of the most that counts: above 1 the field is refused."""
    thickness: float | None = None
    """Likewise."""
    counted: tuple[int, ...] = ()
    """The ids of the cells that this frame added to the count."""
    marks: tuple[Mark, ...] = ()
    landmark: int | None = None
    """The nearest one, while the place is known."""
    missing_slide: bool = False
    """True while slide passes uncounted."""
    asking: bool = False
    """True while it waits to hear whether this is still the same slide."""
