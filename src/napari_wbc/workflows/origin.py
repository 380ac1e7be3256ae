"""Where a frame came from, which decides whether a count may take it."""

from dataclasses import dataclass
from typing import Self

from napari_wbc.microscope import MicroscopeState
from napari_wbc.workflows.sources import Source


@dataclass(frozen=True)
class Origin:
    name: str = "Images"
    """For people."""
    source: Source | None = None
    """Two folders may have one name."""
    objective: str = ""
    simulated: bool = False
    still: bool = False
    """True for a picture by itself: a jump to the next one is normal, and none is overdue."""

    @classmethod
    def of(cls, source: Source, state: MicroscopeState) -> Self:
        """The simulated camera renders a smear, or else shows real images from a folder."""
        simulation = state.simulation
        images = simulation is not None and simulation.focus_um is None
        rendered = simulation is not None and not images
        still = images or state.stills
        return cls(source.name, source, state.objective, simulated=rendered, still=still)
