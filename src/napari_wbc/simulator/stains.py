"""The colours of the Romanowsky stains, as optical densities."""

from dataclasses import dataclass
from typing import TypeAlias

Color: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True)
class Stain:
    """The colour of bare glass, and the natural-log RGB density of one unit of each dye."""

    glass: Color
    hemoglobin: Color
    """One unit is the rim of a red cell."""
    azure: Color
    """One unit is dense chromatin."""
    blue: Color
    """One unit is a lymphocyte's cytoplasm."""
    eosin: Color
    """One unit is an eosinophil's granules."""


DEFAULT_STAIN = "may-grunwald-giemsa"

STAINS = {
    DEFAULT_STAIN: Stain(
        glass=(250, 234, 218),
        hemoglobin=(0.20, 0.39, 0.29),
        azure=(1.30, 2.15, 0.66),
        blue=(0.66, 0.56, 0.17),
        eosin=(0.19, 0.80, 0.64),
    ),
    "wright": Stain(
        glass=(238, 234, 240),
        hemoglobin=(0.17, 0.46, 0.32),
        azure=(0.92, 2.20, 0.46),
        blue=(0.52, 0.42, 0.09),
        eosin=(0.12, 0.82, 0.66),
    ),
    "giemsa": Stain(
        glass=(222, 224, 220),
        hemoglobin=(0.33, 0.46, 0.36),
        azure=(0.90, 1.85, 0.62),
        blue=(0.56, 0.46, 0.18),
        eosin=(0.28, 0.82, 0.62),
    ),
    "rapid": Stain(
        glass=(244, 236, 204),
        hemoglobin=(0.24, 0.42, 0.30),
        azure=(1.20, 1.95, 0.40),
        blue=(0.60, 0.62, 0.10),
        eosin=(0.24, 0.78, 0.46),
    ),
    "faded": Stain(
        glass=(216, 220, 214),
        hemoglobin=(0.12, 0.33, 0.33),
        azure=(0.72, 1.00, 0.16),
        blue=(0.30, 0.26, 0.03),
        eosin=(0.10, 0.52, 0.30),
    ),
}
