"""Where things are on a slide that has no coordinates: always relative to a landmark.

Points are complex numbers, row + col·i, in the pixels of a frame.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Transform:
    """From one frame's pixels to another's. A stage shifts; only an objective magnifies."""

    scale: float = 1.0
    shift: complex = 0j

    def __call__(self, point: complex) -> complex:
        return self.scale * point + self.shift

    def then(self, other: "Transform") -> "Transform":
        return Transform(other.scale * self.scale, other(self.shift))

    def inverse(self) -> "Transform":
        return Transform(1 / self.scale, -self.shift / self.scale)


@dataclass(frozen=True)
class Link:
    """How a frame lies on a landmark that it overlaps."""

    landmark: int
    transform: Transform
    """From the frame's pixels to the landmark's."""


@dataclass(frozen=True, eq=False)
class Landmark:
    """A place on the slide, known by the pattern of its cells."""

    id: int
    sketch: NDArray[np.uint8]
    """A small grey image of the frame."""
    step_px: float
    """How many of the frame's pixels one of the sketch's spans."""
    rbc_diameter_px: float
    links: tuple[Link, ...]
    """With none, it was reached by a jump, and its position is a guess."""
    position_um: complex
    """Of its middle, y + x·i, for drawing a map: good to the scale of the red cells."""
    extent_um: complex
    """Its height + width·i."""

    @property
    def extent_px(self) -> complex:
        return complex(*self.sketch.shape) * self.step_px

    @property
    def to_map(self) -> Transform:
        """From its pixels to the map's µm."""
        scale = self.extent_um.real / self.extent_px.real
        return Transform(scale, self.position_um - self.extent_um / 2)


def apart(offset: complex, extent: complex, other_extent: complex) -> float:
    """How far apart the middles of two boxes are: below 1, the boxes overlap."""
    reach = (extent + other_extent) / 2
    return max(abs(offset.real) / reach.real, abs(offset.imag) / reach.imag)
