"""How thickly the blood is spread along the slide."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

# At the head of a smear red cells lie in heaps, with little glass between them.
THICK_LAYERS = 4
# The film thins over about one field at 100×.
_SLOPE_UM = 150.0


@dataclass(frozen=True)
class Film:
    """A wedge smear: thick where x is small, then a monolayer, then bare glass.

    The monolayer lies between the two limits. The film is fully thick, or bare, 150 µm past them.
    """

    thick_before_um: float = -500.0
    empty_after_um: float = 500.0

    def __post_init__(self) -> None:
        if not self.thick_before_um <= self.empty_after_um:
            raise ValueError("The thick part of a film must end before its empty part begins.")

    def layers(self, x_um: ArrayLike) -> NDArray[np.float64]:
        """The amount of blood at each x, in monolayers."""
        x = np.asarray(x_um, np.float64)
        thick = np.clip((self.thick_before_um - x) / _SLOPE_UM, 0, 1)
        empty = np.clip((x - self.empty_after_um) / _SLOPE_UM, 0, 1)
        return np.asarray(1 + (THICK_LAYERS - 1) * thick - empty)


MONOLAYER = Film(-np.inf, np.inf)
